// When a mapped file can do without advice.
//
// Advice halves the speed of a cached read, but without it misses are served one by one. So advice
// stops only after a long run of requests that needed no I/O, and from then on requests are touched
// against the clock: the first major fault brings advice back for the rest of that same batch.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>
#include <span>

namespace vs::plugin {

// What recent requests say of one file. Shared between threads; a lost update does no harm.
class Residency {
 public:
  bool seems_cached() const { return hits_.load(std::memory_order_relaxed) >= kConvincingHits; }
  void note_miss() { hits_.store(0, std::memory_order_relaxed); }
  void note_hit() {
    const uint32_t hits = hits_.load(std::memory_order_relaxed);
    if (hits < kConvincingHits) hits_.store(hits + 1, std::memory_order_relaxed);
  }

 private:
  // Advising this many costs more than the one slow fault that a wrong guess does. With one miss in
  // a hundred, such a run all but never happens.
  static constexpr uint32_t kConvincingHits = 1024;

  std::atomic<uint32_t> hits_ = 0;
};

// Touches memory on the calling thread, and notices when that had to wait for a device.
class FaultWatch {
 public:
  // False if this range, or one of the few before it, was not cached.
  bool touch(std::span<const std::byte> range);
  // The same for the ranges that touch has not judged yet.
  bool judge();

 private:
  using Clock = std::chrono::steady_clock;

  Clock::time_point since_;
  uint32_t unjudged_ = 0;
  uint32_t group_ = 0;  // 0 until the first touch
};

// Waits until every page of the range is in memory.
void touch_pages(std::span<const std::byte> range);

// Whether the calling thread has started a read from a device since it last asked.
bool thread_has_read_from_device();

size_t page_bytes();

}  // namespace vs::plugin
