#include "mmap/residency.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

namespace vs::plugin {
namespace {

// Reading the clock makes the processor finish its loads, so ranges are timed in groups whose cache
// misses overlap. Groups start small, since a file that has gone cold misses at once.
constexpr uint32_t kLargestGroup = 8;

// Less than any device takes.
constexpr std::chrono::microseconds kSuspiciouslyLong(10);

rusage thread_usage() {
  rusage usage{};
  getrusage(RUSAGE_THREAD, &usage);
  return usage;
}

// Tells a wait for a device from a minor fault or a lost time slice. A major fault elsewhere in the
// thread counts too, which only costs some advice.
bool had_major_fault() {
  thread_local long seen = 0;
  const long faults = thread_usage().ru_majflt;
  return std::exchange(seen, faults) != faults;
}

void load(const std::byte* address) {
  [[maybe_unused]] const std::byte value = *static_cast<const volatile std::byte*>(address);
}

}  // namespace

void touch_pages(std::span<const std::byte> range) {
  const size_t page = page_bytes();
  load(range.data());
  const size_t next_page = page - (reinterpret_cast<uintptr_t>(range.data()) & (page - 1));
  for (size_t offset = next_page; offset < range.size(); offset += page) load(&range[offset]);
}

bool FaultWatch::touch(std::span<const std::byte> range) {
  if (group_ == 0) {
    group_ = 1;
    since_ = Clock::now();
  }
  touch_pages(range);
  return ++unjudged_ < group_ || judge();
}

bool FaultWatch::judge() {
  if (std::exchange(unjudged_, 0) == 0) return true;
  group_ = std::min(2 * group_, kLargestGroup);
  const Clock::time_point before = std::exchange(since_, Clock::now());
  return since_ - before < kSuspiciouslyLong || !had_major_fault();
}

bool thread_has_read_from_device() {
  thread_local long seen = 0;
  const long blocks = thread_usage().ru_inblock;
  return std::exchange(seen, blocks) != blocks;
}

size_t page_bytes() {
  static const auto bytes = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return bytes;
}

}  // namespace vs::plugin
