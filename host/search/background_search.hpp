#pragma once

#include <vecstore/vecstore.h>

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>

#include "base/executor.hpp"
#include "store/row_stream.hpp"

namespace vs {

// A blocking search that runs on the executor, for a thread that must not wait. The executor may
// hold it for arbitrarily long, so it owns nothing of the host.
class BackgroundSearch {
 public:
  using Body = std::function<void(vs_query_batch& batch)>;

  // Writes to the eventfd when it has ended. Runs the search here if the executor refuses.
  static std::shared_ptr<BackgroundSearch> start(Executor& executor, Body body,
                                                 const vs_query_batch& batch, int event_descriptor);
  // In a forked child, where the thread is gone: the same search anew.
  std::shared_ptr<BackgroundSearch> restart(Executor& executor) const {
    return start(executor, body_, batch_, event_descriptor_);
  }

  BackgroundSearch(Body body, const vs_query_batch& batch, int event_descriptor)
      : body_(std::move(body)), batch_(batch), event_descriptor_(event_descriptor) {}

  // Ends it at once if it has not begun, and else at its next report of progress.
  void stop();
  void wait();
  // From then on it touches nothing that it was given, and the next two may be called.
  bool has_ended();
  const std::exception_ptr& failure() const { return failure_; }
  const ReadStats& stats() const { return stats_; }

 private:
  enum class State { kQueued, kRunning, kEnded };

  void run();
  void end();

  const Body body_;
  const vs_query_batch batch_;
  const int event_descriptor_;
  std::atomic<bool> is_stopping_ = false;
  std::mutex mutex_;
  std::condition_variable ended_;
  State state_ = State::kQueued;
  std::exception_ptr failure_;
  ReadStats stats_;
};

}  // namespace vs
