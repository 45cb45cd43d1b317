#include "support/guest.hpp"

#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <filesystem>
#include <fstream>

#include "support/fork.hpp"

namespace vs::test {
namespace {

int count_entries(const char* directory) {
  return static_cast<int>(std::distance(std::filesystem::directory_iterator(directory), {}));
}

// A thread stays listed for a moment after it is joined, and the kernel adds workers for io_uring.
int count_library_threads() {
  int count = 0;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task")) {
    std::string name;
    std::ifstream(task.path() / "comm") >> name;
    count += name == "vecstore" && std::filesystem::exists(task.path() / "exe") ? 1 : 0;
  }
  return count;
}

}  // namespace

vecstore::Host host_with(Strings overrides) {
  return vecstore::Host({.overrides = std::move(overrides)});
}

vecstore::Host host_of(const std::string& backend, bool direct, Strings overrides) {
  overrides.insert(overrides.begin(), {"backend.order=" + backend, "backend.fallback=false",
                                       direct ? "backend.direct=on" : "backend.direct=off"});
  return host_with(std::move(overrides));
}

vecstore::BackendReport report_of(const vecstore::Host& host, const std::string& backend) {
  for (const vecstore::BackendReport& report : host.backends()) {
    if (report.name == backend) return report;
  }
  ADD_FAILURE() << backend << " is not reported";
  return {};
}

std::string why_unusable(const std::string& backend, bool direct, const std::string& path) {
  constexpr size_t kBytes = 4096;
  auto* shared = static_cast<char*>(
      mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  in_child([&] {
    // Left open, since closing an AIO context is slow and the process is about to end.
    const auto* host = new vecstore::Host(host_of(backend, direct));
    const vecstore::BackendReport report = host->probe(backend, path);
    if (report.state != VS_BACKEND_USABLE)
      (backend + ": " + report.reason).copy(shared, kBytes - 1);
  });
  std::string reason = shared;
  munmap(shared, kBytes);
  return reason;
}

vecstore::Error error_of(const std::function<void()>& body) {
  try {
    body();
  } catch (const vecstore::Error& error) {
    return error;
  }
  ADD_FAILURE() << "no error came";
  return {VS_OK, ""};
}

void in_child(const std::function<void()>& body) {
  std::fflush(nullptr);
  const pid_t child = fork_safely();
  ASSERT_GE(child, 0);
  if (child == 0) {
    alarm(100);
    try {
      body();
    } catch (const std::exception& error) {
      ADD_FAILURE() << error.what();
    }
    std::fflush(nullptr);
    _exit(testing::Test::HasFailure() ? 1 : 0);
  }
  int status = 0;
  ASSERT_EQ(TEMP_FAILURE_RETRY(waitpid(child, &status, 0)), child);
  EXPECT_EQ(status, 0) << "the child failed";
}

Resources Resources::now() {
  return {count_entries("/proc/self/fd"), count_library_threads(),
          count_mappings("[io_uring]") + count_mappings("[aio]")};
}

int count_mappings(const std::string& part) {
  std::ifstream maps("/proc/self/maps");
  int count = 0;
  for (std::string line; std::getline(maps, line);) {
    count += line.find(part) != std::string::npos ? 1 : 0;
  }
  return count;
}

}  // namespace vs::test
