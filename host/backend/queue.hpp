#pragma once

#include <vecstore/plugin.h>

#include <atomic>
#include <cstdint>
#include <span>
#include <vector>

#include "backend/counters.hpp"
#include "backend/page_map.hpp"
#include "base/pages.hpp"

namespace vs {

struct QueueShape {
  uint32_t depth;
  uint64_t arena_bytes;
};

// An eventfd for completions to signal.
struct CompletionEvent {
  int descriptor = -1;
  uint64_t serial = 0;  // 0 for none; else unique, whereas a descriptor's number is used again
};

// A place in a store's pool. While open it holds a backend's queue and the arena that this writes
// to. Only the thread that has taken it may use it.
class alignas(64) Queue {
 public:
  Queue() = default;
  Queue(const Queue&) = delete;
  Queue& operator=(const Queue&) = delete;
  ~Queue() { close(); }

  // These four are for any thread.
  bool try_take() {
    return !taken_.load(std::memory_order_relaxed) &&
           !taken_.exchange(true, std::memory_order_acquire);
  }
  // No request is staged or in flight, and no room is held, unless the queue is closed.
  void give_back() { taken_.store(false, std::memory_order_release); }
  bool is_open() const { return handle_.load(std::memory_order_relaxed) != nullptr; }
  // In a forked child: lets go of the parent's queue, whoever had taken it.
  void abandon();

  // Returns 0, or the backend's errno.
  int open(const vs_vector_store& calls, vs_store* store, QueueShape shape, vs_plugin_error& error);
  // Discards what is in flight. Afterwards nothing writes to memory that could be used again.
  void close();

  // For whoever takes the queue, before the first request.
  void use_event(const CompletionEvent& event) {
    if (event.serial != event_.serial) change_event(event);
  }
  // Whether the event will be signalled when reap has work.
  bool will_signal();

  // Finds a request room in the arena, and adds it to those that submit will start. It keeps the
  // room until it is freed. False if the arena is full, or the queue has `depth` requests already.
  bool stage(vs_store_request& request, uint32_t depth);
  void free(uint64_t arena_offset, uint32_t asked_bytes);
  // Each of the next two returns 0, or an errno after which the queue must be closed.
  [[nodiscard]] int submit(Counters& counters);
  [[nodiscard]] int reap(uint32_t least, std::span<const vs_store_completion>& completions);

  // Forgets every request, after waiting for those in flight. Closes the queue if that fails.
  void drain();

  uint32_t in_flight() const { return in_flight_; }
  bool has_staged() const { return !staged_.empty(); }
  bool is_idle() const { return held_ == 0; }

 private:
  void change_event(const CompletionEvent& event);
  uint32_t pages_for(uint32_t bytes) const { return ((bytes - 1) >> page_shift_) + 1; }

  std::atomic<bool> taken_ = false;
  std::atomic<vs_store_queue*> handle_ = nullptr;
  const vs_vector_store* calls_ = nullptr;
  bool uses_arena_ = false;
  bool can_notify_ = false;
  CompletionEvent event_;  // outlasts its user, who is likely to be the next one too
  uint32_t page_shift_ = 0;
  uint32_t depth_ = 0;
  uint32_t in_flight_ = 0;
  uint32_t held_ = 0;  // requests that are not yet freed
  Pages arena_;
  // Requests get whole pages. If two shared one, a fork could make the second copy the page while
  // the device is still writing the first into the original.
  PageMap pages_;
  std::vector<vs_store_request> staged_;
  std::vector<vs_store_completion> completions_;
};

}  // namespace vs
