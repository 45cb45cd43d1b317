#pragma once

#include <vecstore/plugin.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "common/deadline.hpp"
#include "common/read.hpp"
#include "common/store.hpp"

namespace vs::plugin {

// The host's eventfd.
struct Event {
  int descriptor = -1;
  uint64_t serial = 0;  // unique in the process, whereas a descriptor's number is used again
};

}  // namespace vs::plugin

// The books that every backend keeps: which reads are in flight, which are done, and when to stop
// waiting. A backend adds how reads start and how they come back. Nothing here allocates after the
// constructor.
struct vs_store_queue {
  using Read = vs::plugin::Read;
  using Deadline = vs::plugin::Deadline;

  vs_store_queue(vs_store& store, uint32_t depth, std::span<std::byte> arena);
  vs_store_queue(const vs_store_queue&) = delete;
  vs_store_queue& operator=(const vs_store_queue&) = delete;
  // Also runs in a forked child, so it frees and does nothing more.
  virtual ~vs_store_queue();

  // These four are submit, reap, notify and the waiting half of queue_destroy, as in plugin.h.
  int submit(const vs_store_request* requests, uint32_t count, uint32_t stride,
             uint32_t& accepted) noexcept;
  int reap(uint32_t least, int64_t timeout_us, vs_store_completion* completions, uint32_t capacity,
           uint32_t stride, uint32_t& count) noexcept;
  int notify(int event_descriptor) noexcept;
  virtual int drain() noexcept = 0;
  // Takes the place of drain in a forked child.
  virtual void abandon() noexcept {}

 protected:
  // Takes on all of `reads`. After a transient failure, collect has to start what is left.
  virtual int start(std::span<Read* const> reads) noexcept = 0;
  // Passes reads that are done to finish(), and waits for `wanted` of them. May return early, or
  // with a transient failure: it is called until enough have come.
  virtual int collect(uint32_t wanted, Deadline& deadline) noexcept = 0;
  // Has the eventfd signalled when collect next has work. False if that is now, or cannot be done.
  virtual bool arm() noexcept = 0;

  bool has_event() const { return event_.descriptor >= 0; }
  const vs::plugin::Event& event() const { return event_; }
  void finish(Read& read) { finished_.push_back(&read); }
  void count_system_calls(uint32_t count = 1) { system_calls_ += count; }
  size_t index_of(const Read& read) const { return static_cast<size_t>(&read - reads_.data()); }

 private:
  int await(uint32_t least, int64_t timeout_us);
  void report_counts();

  vs::plugin::Counters& counters_;
  std::span<std::byte> arena_;
  vs::plugin::Event event_;
  std::vector<Read> reads_;
  std::vector<Read*> unused_;
  std::vector<Read*> finished_;  // oldest first
  uint64_t system_calls_ = 0;    // not yet in counters_, which all threads share
  uint64_t retries_ = 0;
};
