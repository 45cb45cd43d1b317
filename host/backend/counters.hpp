#pragma once

#include <atomic>
#include <cstdint>

namespace vs {

// A statistic that threads share and nothing depends on.
class Counter {
 public:
  void operator+=(uint64_t amount) {
    if (amount != 0) value_.fetch_add(amount, std::memory_order_relaxed);
  }
  void operator-=(uint64_t amount) { value_.fetch_sub(amount, std::memory_order_relaxed); }
  uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<uint64_t> value_ = 0;
};

// The host's share of vs_counters; the backends keep the rest. Add once a batch, not once a row.
struct alignas(64) Counters {
  Counter vectors_read;
  Counter vectors_prefetched;
  Counter requests;
  Counter bytes_read;
  Counter system_calls;
  Counter queue_depth_sum;
  Counter wait_ns;
  Counter readahead_bytes;
  Counter readahead_wasted_bytes;
  Counter fallbacks;
  Counter live_descriptors;
};

}  // namespace vs
