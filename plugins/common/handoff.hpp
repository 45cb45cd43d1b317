// Spreads blocking calls over the host's executor, with no lock and no allocation per call.
//
// A queue posts reads on a board. Workers and the queue's own thread claim them one by one, so all
// get done even if the executor refuses or never gets round to a worker.
#pragma once

#include <vecstore/plugin.h>

#include <atomic>
#include <cstdint>
#include <memory>

#include "common/deadline.hpp"
#include "common/read.hpp"

namespace vs::plugin {

constexpr uint32_t kMaxWorkers = 256;

// The bound on the workers of one store, which its busy queues share evenly.
struct ThreadPool {
  ThreadPool(const vs_plugin_services& services, uint32_t threads);

  uint32_t share() const;

  const uint32_t limit;
  std::atomic<uint32_t> workers = 0;  // including those that the executor has yet to start
  std::atomic<uint32_t> busy_queues = 0;
};

// Belongs to one queue, and is called by that queue's thread.
class Handoff {
 public:
  using Perform = void (*)(Read& read) noexcept;

  Handoff(const vs_plugin_services& services, std::shared_ptr<ThreadPool> pool, uint32_t depth,
          Perform perform);
  Handoff(const Handoff&) = delete;
  Handoff& operator=(const Handoff&) = delete;
  // Does not wait; see drain.
  ~Handoff();

  void post(Read& read);
  // Asks the executor for as many workers as the posted reads can use, up to `most`.
  void recruit(uint32_t most = kMaxWorkers);
  // Whether there are posted reads that no worker is running to claim.
  bool is_stranded() const;
  // Whether a worker has started since the last call.
  bool has_had_worker();
  bool is_empty() const { return untaken_ == 0; }
  // Has the eventfd signalled once, when a read has been performed or the rest become stranded.
  // False if either is so already.
  bool arm(int event_descriptor);
  // Performs one posted read on this thread. False if all have been claimed.
  bool help();
  // Sleeps until `count` more reads can be taken, or a little less long. All must be claimed.
  void wait(uint32_t count, Deadline& deadline);
  // The reads that were performed since the last call, oldest first, linked by Read::next.
  Read* take();
  // Drops the unclaimed reads and waits for the others.
  void drain();

 private:
  struct Board;

  void disarm();
  void set_untaken(uint32_t count);

  const vs_plugin_services& services_;
  Board* board_;
  uint32_t untaken_ = 0;  // posted, and not yet returned by take
  uint32_t taken_ = 0;    // wraps, like Board::performed
};

}  // namespace vs::plugin
