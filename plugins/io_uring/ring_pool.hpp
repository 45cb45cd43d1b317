#pragma once

#include <sys/types.h>

#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>

#include "common/store.hpp"
#include "io_uring/ring.hpp"

namespace vs::plugin {

// The rings of a store. Closing one interrupts the threads that have used it, so they are kept
// until the store ends, or their thread has. Safe to share between threads, and takes no lock.
class RingPool {
 public:
  // A place for a ring. Whoever has taken it may use the ring.
  class alignas(64) Slot {
   public:
    Ring* ring() const { return ring_.load(std::memory_order_relaxed); }
    void give_back() { idle_for_.store(ring() != nullptr ? user_ : kVacant); }

   private:
    friend class RingPool;

    // Users other than these are the serial numbers of threads.
    enum : uint64_t { kTaken, kVacant, kAnyThread };

    bool try_take(uint64_t user, uint32_t depth = 0);

    std::atomic<uint64_t> idle_for_ = kTaken;
    std::atomic<Ring*> ring_ = nullptr;
    uint64_t user_ = kVacant;
    std::atomic<pid_t> thread_id_ = 0;  // if the ring is bound
    Slot* next_ = nullptr;
  };

  // With `polled`, a kernel thread takes the submissions of all the rings, and none is bound.
  RingPool(vs_store& store, bool polled);
  RingPool(const RingPool&) = delete;
  RingPool& operator=(const RingPool&) = delete;
  ~RingPool();

  // A ring that any thread can use. Throws Refusal.
  Slot& take_unbound(uint32_t depth);
  // A ring of the calling thread, which is that of `last` if possible; null if none can be had.
  Slot* take_bound(uint32_t depth, Slot* last) noexcept;
  // For a ring that must not be used again. The slot stays taken.
  void close_ring(Slot& slot);
  // In a forked child: closes its copy of every ring.
  void abandon();

 private:
  using Clock = std::chrono::steady_clock;

  Slot* find(uint64_t user, uint32_t depth);
  Slot& add(std::unique_ptr<Ring> ring, uint64_t user);
  std::unique_ptr<Ring> make_unbound(uint32_t depth);
  Slot* add_bound(uint32_t depth, uint64_t thread) noexcept;
  void close_rings_of_exited_threads();
  void warn_of_no_polling(const Refusal& refusal) const;

  vs_store& store_;
  std::optional<Ring> poller_;  // takes no reads; owns the polling thread that all rings share
  std::atomic<Slot*> first_ = nullptr;  // of a list that only grows
  std::atomic<uint32_t> bound_count_ = 0;
  std::atomic<Clock::time_point> bind_after_{};
};

}  // namespace vs::plugin
