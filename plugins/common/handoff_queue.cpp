#include "common/handoff_queue.hpp"

#include <sched.h>

#include <utility>

namespace vs::plugin {
namespace {

// How long an event loop polls for a worker to start, before it does the worker's job.
constexpr int64_t kWorkerStartUs = 20'000;

}  // namespace

HandoffQueue::HandoffQueue(vs_store& store, uint32_t depth, std::span<std::byte> arena,
                           Workers workers)
    : vs_store_queue(store, depth, arena),
      handoff_(store.services, std::move(workers.pool), depth, workers.perform),
      most_workers_(workers.most),
      can_overlap_(depth > 1) {}

int HandoffQueue::drain() noexcept {
  handoff_.drain();
  return 0;
}

void HandoffQueue::recruit() {
  if (can_overlap_ || has_event()) handoff_.recruit(most_workers_);
}

int HandoffQueue::collect(uint32_t wanted, Deadline& deadline) noexcept {
  if (wanted == 0 && has_event()) rescue_stranded();
  const uint32_t taken = take_performed();
  if (taken >= wanted) return 0;
  recruit();
  if (!handoff_.help()) {
    count_system_calls();
    handoff_.wait(wanted - taken, deadline);
  }
  take_performed();
  return 0;
}

bool HandoffQueue::arm() noexcept { return handoff_.arm(event().descriptor); }

uint32_t HandoffQueue::take_performed() {
  uint32_t count = 0;
  for (Read* read = handoff_.take(); read != nullptr; read = read->next, ++count) finish(*read);
  return count;
}

// A host that only polls must get its reads even if the executor never runs a task.
void HandoffQueue::rescue_stranded() {
  recruit();
  if (handoff_.has_had_worker() || !handoff_.is_stranded()) return patience_.reset();
  if (!patience_) patience_.emplace(kWorkerStartUs);
  if (patience_->passed()) {
    handoff_.help();
  } else {
    sched_yield();
  }
}

}  // namespace vs::plugin
