#pragma once

#include <vecstore/plugin.h>

#include <atomic>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "backend/device_model.hpp"
#include "backend/direct_io.hpp"
#include "backend/environment.hpp"
#include "backend/queue.hpp"

namespace vs {

// Background work leaves queries their queues and their cached pages.
enum class Priority { kQuery, kBackground };

// A backend at work in one process: its vs_store and its pool of queues. Apart from Queue, this is
// the one place that calls a plugin. Safe to share between threads, and takes no lock. A call that
// the backend refuses throws an Error with the backend's words.
class Store {
 public:
  Store(const Environment& environment, const vs_vector_store& calls,
        const PluginSettings& settings);
  Store(const Store&) = delete;
  Store& operator=(const Store&) = delete;
  ~Store();

  bool maps_files() const { return (calls_.flags & VS_STORE_MAPS_FILES) != 0; }
  // How many reads a queue should have in flight on that device, which is null for cached reads.
  uint32_t depth_for(const DeviceModel* device) const {
    return device == nullptr || is_depth_set_ ? narrow_.depth : device->depth();
  }

  vs_store_file* attach(ReadTarget target, uint64_t file_bytes);
  void detach(vs_store_file* file) const { calls_.detach(file); }
  void advise(vs_store_file* file, int32_t advice, uint64_t offset_bytes, uint64_t bytes) const;
  // Has the backend read a range, and checks that it brings the `expected` bytes.
  void probe(vs_store_file* file, const AlignedRange& range, std::span<const std::byte> expected);

  // An open queue, to be given back; null if none is free. Never waits. Background work may only
  // have the last few, whose arenas hold a whole readahead window.
  Queue* take_queue(Priority priority);
  // Makes do with the queues that are open for a while, after a failure to open another.
  void pause_growth();
  uint32_t open_queue_count() const;

  void add_counters(vs_counters& totals) const;
  // In a forked child, on its parent's store, instead of the destructor.
  void abandon();

 private:
  std::span<Queue> queues() const { return {queues_.get(), queue_count_}; }
  void open_queue(Queue& queue, QueueShape shape);

  Environment environment_;
  const vs_vector_store& calls_;
  vs_plugin_services services_;
  bool is_depth_set_;
  QueueShape narrow_;
  QueueShape wide_;
  uint32_t queue_count_;
  uint32_t first_wide_;
  std::unique_ptr<Queue[]> queues_;
  std::atomic<int64_t> grow_after_ns_ = 0;
  vs_store* store_ = nullptr;
};

}  // namespace vs
