// Setting up rings on whatever kernel and liburing are at hand.
#pragma once

#include <liburing.h>

#include <cstdint>

#include "common/queue.hpp"
#include "common/store.hpp"

namespace vs::plugin {

// No ring is bound to a thread, since queues change hands; and none registers files, which would
// keep a deleted one alive.
class Ring {
 public:
  struct Polled {
    const Ring* with = nullptr;  // whose polling thread to share; null starts one
  };

  // Both throw Refusal.
  Ring(Counters& counters, uint32_t depth);
  Ring(Counters& counters, uint32_t depth, Polled polled);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  // Unmaps and closes. It does not wait for reads, and in a forked child leaves the parent's alone.
  ~Ring();

  io_uring* get() { return &ring_; }
  bool polled() const { return (ring_.flags & IORING_SETUP_SQPOLL) != 0; }
  // Before Linux 5.12 a fork can part a process from pages that the kernel has pinned for it.
  bool can_pin_memory() const { return (ring_.features & IORING_FEAT_NATIVE_WORKERS) != 0; }

  // Has completions signal the eventfd, until mute. False if the kernel refuses.
  bool signal(const Event& event);
  void mute() { io_uring_cq_eventfd_toggle(&ring_, false); }

 private:
  void check_setup(int result);

  Counters& counters_;
  io_uring ring_{};
  uint64_t event_serial_ = 0;  // of the eventfd that is registered
};

// The release of liburing in this process, such as "2.3"; null if it cannot be told.
const char* loaded_liburing_version();

}  // namespace vs::plugin
