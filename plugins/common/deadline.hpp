#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <ctime>

namespace vs::plugin {

class Deadline {
 public:
  // A negative timeout never passes, and never costs a look at the clock.
  explicit Deadline(int64_t timeout_us) : limited_(timeout_us >= 0 && timeout_us < kForeverUs) {
    if (limited_) end_ = Clock::now() + std::chrono::microseconds(timeout_us);
  }

  bool limited() const { return limited_; }
  bool passed() const { return limited_ && Clock::now() >= end_; }

  // The time left, as system calls take it: null without a limit. Valid until the next call.
  timespec* remaining() {
    if (!limited_) return nullptr;
    const std::chrono::nanoseconds left = std::max(end_ - Clock::now(), Clock::duration::zero());
    remaining_ = {left.count() / 1'000'000'000, left.count() % 1'000'000'000};
    return &remaining_;
  }

 private:
  using Clock = std::chrono::steady_clock;
  static constexpr int64_t kForeverUs = int64_t{1} << 50;  // so that nanoseconds cannot overflow

  bool limited_;
  Clock::time_point end_;
  timespec remaining_{};
};

}  // namespace vs::plugin
