#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "config/settings.hpp"

namespace vs {

// A stretch of time in which one thread always had direct reads in flight on a device.
struct BusyPeriod {
  int64_t duration_ns = 0;
  uint32_t requests = 0;  // that completed in it
  uint64_t bytes = 0;
  bool began_idle = true;  // so that it includes the device's latency
};

// What reads cost on one device, and the merge gap and queue depth that follow from it.
//
// Fits duration = latency + requests * request cost + bytes * byte cost to the latest periods, by
// least squares. Safe to share between threads, and never waits.
class DeviceModel {
 public:
  static constexpr uint32_t kFirstDepth = 128;
  static constexpr uint32_t kMostDepth = 256;
  static constexpr uint32_t kFirstGapBytes = 8 * kKiB;

  uint32_t merge_gap_bytes() const { return merge_gap_bytes_.load(std::memory_order_relaxed); }
  uint32_t depth() const { return depth_.load(std::memory_order_relaxed); }

  void add(const BusyPeriod& period);

 private:
  using Terms = std::array<double, 3>;  // latency, requests, pages
  class Fit;

  void choose_gap(const Fit& fit);
  void choose_depth(const Fit& fit);

  std::atomic<uint32_t> merge_gap_bytes_ = kFirstGapBytes;
  std::atomic<uint32_t> depth_ = kFirstDepth;

  alignas(64) std::atomic_flag is_adding_;  // guards the rest
  uint64_t period_count_ = 0;
  // Sums over the periods, in which old ones fade. Each is divided by its size first, since the
  // noise in a duration grows with it.
  double weight_ = 0;
  Terms terms_{};
  std::array<Terms, 3> term_products_{};
  Terms terms_by_duration_{};
  double durations_ = 0;
  double squared_durations_ = 0;
};

// Cuts one thread's reads into busy periods, and passes on those that the device held up.
class BusyTimer {
 public:
  // A read is about to start. `device` is null unless it is direct.
  void note_start(DeviceModel* device);
  // The thread has spent this long starting or awaiting reads.
  void note_held_up(int64_t duration_ns) { held_up_ns_ += duration_ns; }
  void note_completion(uint32_t bytes) {
    ++period_.requests;
    period_.bytes += bytes;
  }
  // Follows a batch of note_completion.
  void end_batch();
  bool is_timing() const { return device_ != nullptr && started_ > 0; }

 private:
  DeviceModel* device_ = nullptr;  // null unless all the reads are on it
  uint32_t started_ = 0;           // in this period, or in flight when it began
  int64_t start_ns_ = 0;
  int64_t held_up_ns_ = 0;
  BusyPeriod period_;
};

}  // namespace vs
