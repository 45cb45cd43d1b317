// Setting up rings on whatever kernel and liburing are at hand.
#pragma once

#include <liburing.h>

#include <cstdint>

#include "common/queue.hpp"
#include "common/store.hpp"
#include "io_uring/registered_arena.hpp"

namespace vs::plugin {

// No ring registers files, which would keep a deleted one alive.
class Ring {
 public:
  // Only the thread that makes it can use it, and its completions wait until that thread asks.
  // Those of other rings interrupt a system call of the thread that submitted. From Linux 6.1.
  struct Bound {};
  struct Polled {
    const Ring* with = nullptr;  // whose polling thread to share; null starts one
  };

  // All three throw Refusal.
  Ring(Counters& counters, uint32_t depth);
  Ring(Counters& counters, uint32_t depth, Bound bound);
  Ring(Counters& counters, uint32_t depth, Polled polled);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;
  // Unmaps and closes. It does not wait for reads, and in a forked child leaves the parent's alone.
  // A little later, the kernel interrupts each thread that has used the ring.
  ~Ring();

  io_uring* get() { return &ring_; }
  uint32_t depth() const { return ring_.sq.ring_entries / (polled() ? 2 : 1); }
  bool bound() const { return (ring_.flags & IORING_SETUP_DEFER_TASKRUN) != 0; }
  bool polled() const { return (ring_.flags & IORING_SETUP_SQPOLL) != 0; }
  RegisteredArena& registered() { return registered_; }

  // Has completions signal the eventfd, until mute. False if the kernel refuses.
  bool signal(const Event& event);
  void mute() { io_uring_cq_eventfd_toggle(&ring_, false); }

 private:
  void check_setup(int result);

  Counters& counters_;
  io_uring ring_{};
  RegisteredArena registered_{ring_};
  uint64_t event_serial_ = 0;  // of the eventfd that is registered
};

// The release of liburing in this process, such as "2.3"; null if it cannot be told.
const char* loaded_liburing_version();

}  // namespace vs::plugin
