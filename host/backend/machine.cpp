#include "backend/machine.hpp"

#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>

#include "base/error.hpp"
#include "base/pages.hpp"

namespace vs {
namespace {

std::array<uint64_t, 3> version_numbers(std::string_view version) {
  std::array<uint64_t, 3> numbers{};
  const char* next = version.begin();
  for (uint64_t& number : numbers) {
    next = std::from_chars(next, version.end(), number).ptr;
    if (next == version.end() || *next++ != '.') break;
  }
  return numbers;
}

// Starts with a line break, so that every line can be found by one. Only that if it cannot be read.
std::string read_lines(const std::string& path) {
  std::string text(8192, '\n');
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return "\n";
  const ssize_t done = TEMP_FAILURE_RETRY(read(descriptor, text.data() + 1, text.size() - 1));
  close(descriptor);
  text.resize(1 + static_cast<size_t>(std::max<ssize_t>(done, 0)));
  return text;
}

std::string_view rest_of_line(std::string_view text, std::string_view label) {
  const size_t start = text.find(label);
  if (start == std::string_view::npos) return "";
  text.remove_prefix(start + label.size());
  text.remove_prefix(std::min(text.find_first_not_of(' '), text.size()));
  return text.substr(0, text.find('\n'));
}

std::optional<uint64_t> number_after(std::string_view text, std::string_view label) {
  text = rest_of_line(text, label);
  uint64_t number = 0;
  if (std::from_chars(text.begin(), text.end(), number).ec != std::errc()) return std::nullopt;
  return number;
}

struct CgroupVersion {
  const char* membership;  // in /proc/self/cgroup
  const char* mount;
  std::array<const char*, 2> limits;
  const char* usage;
  std::array<const char*, 2> cached;  // in memory.stat
};

constexpr CgroupVersion kCgroupVersions[] = {
    {"\n0::",
     "/sys/fs/cgroup",
     {"/memory.max", "/memory.high"},
     "/memory.current",
     {"\nactive_file ", "\ninactive_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     {"/memory.limit_in_bytes", "/memory.memsw.limit_in_bytes"},
     "/memory.usage_in_bytes",
     {"\ntotal_active_file ", "\ntotal_inactive_file "}},
};

uint64_t free_in_group(const CgroupVersion& version, const std::string& directory) {
  uint64_t limit = UINT64_MAX;
  for (const char* name : version.limits) {
    limit = std::min(limit, number_after(read_lines(directory + name), "\n").value_or(UINT64_MAX));
  }
  if (limit == UINT64_MAX) return limit;
  uint64_t used = number_after(read_lines(directory + version.usage), "\n").value_or(0);
  const std::string statistics = read_lines(directory + "/memory.stat");
  for (const char* label : version.cached) {
    used -= std::min(used, number_after(statistics, label).value_or(0));
  }
  return limit - std::min(limit, used);
}

}  // namespace

std::string kernel_release() {
  utsname system{};
  uname(&system);
  return system.release;
}

bool version_at_least(std::string_view version, std::string_view least) {
  return version_numbers(version) >= version_numbers(least);
}

uint64_t free_memory_bytes(const std::string& root) {
  const auto available_kib = number_after(read_lines(root + "/proc/meminfo"), "\nMemAvailable:");
  uint64_t free = available_kib ? *available_kib * 1024
                                : static_cast<uint64_t>(sysconf(_SC_AVPHYS_PAGES)) * page_bytes();
  const std::string memberships = read_lines(root + "/proc/self/cgroup");
  for (const CgroupVersion& version : kCgroupVersions) {
    // Ends at the mount itself, which in a container is the container's own group.
    std::string_view group = rest_of_line(memberships, version.membership);
    while (group.starts_with('/')) {
      if (group != "/") {
        free = std::min(free, free_in_group(version, cat(root, version.mount, group)));
      }
      group = group.substr(0, group.rfind('/'));
    }
    free = std::min(free, free_in_group(version, root + version.mount));
  }
  return free;
}

}  // namespace vs
