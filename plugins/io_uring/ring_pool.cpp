#include "io_uring/ring_pool.hpp"

#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <string>
#include <utility>

namespace vs::plugin {
namespace {

// So that the ring of a probe fits the first queue.
constexpr uint32_t kLeastDepth = 256;
// Each takes a descriptor, and some locked memory.
constexpr uint32_t kMostBoundRings = 64;
constexpr std::chrono::seconds kPauseAfterRefusal(1);

bool has_exited(pid_t thread_id) {
  return syscall(SYS_tgkill, getpid(), thread_id, 0) != 0 && errno == ESRCH;
}

}  // namespace

bool RingPool::Slot::try_take(uint64_t user, uint32_t depth) {
  if (idle_for_.load(std::memory_order_relaxed) != user ||
      !idle_for_.compare_exchange_strong(user, kTaken)) {
    return false;
  }
  if (depth == 0 || ring()->depth() >= depth) return true;
  give_back();
  return false;
}

RingPool::RingPool(vs_store& store, bool polled) : store_(store) {
  if (!polled) return;
  try {
    poller_.emplace(store_.counters, 1, Ring::Polled{});
  } catch (const Refusal& refusal) {
    warn_of_no_polling(refusal);
  }
}

RingPool::~RingPool() {
  for (Slot* slot = first_; slot != nullptr;) {
    close_ring(*slot);
    delete std::exchange(slot, slot->next_);
  }
}

RingPool::Slot& RingPool::take_unbound(uint32_t depth) {
  Slot* idle = find(Slot::kAnyThread, depth);
  return idle != nullptr ? *idle
                         : add(make_unbound(std::max(depth, kLeastDepth)), Slot::kAnyThread);
}

RingPool::Slot* RingPool::take_bound(uint32_t depth, Slot* last) noexcept {
  static std::atomic<uint64_t> last_serial = Slot::kAnyThread;
  thread_local const uint64_t thread = ++last_serial;
  if (poller_) return nullptr;
  if (last != nullptr && last->try_take(thread, depth)) return last;
  Slot* idle = find(thread, depth);
  return idle != nullptr ? idle : add_bound(std::max(depth, kLeastDepth), thread);
}

void RingPool::close_ring(Slot& slot) {
  const std::unique_ptr<Ring> ring(slot.ring_.exchange(nullptr));
  if (ring && ring->bound()) --bound_count_;
}

void RingPool::abandon() {
  for (Slot* slot = first_; slot != nullptr; slot = slot->next_) close_ring(*slot);
}

RingPool::Slot* RingPool::find(uint64_t user, uint32_t depth) {
  Slot* slot = first_;
  while (slot != nullptr && !slot->try_take(user, depth)) slot = slot->next_;
  return slot;
}

RingPool::Slot& RingPool::add(std::unique_ptr<Ring> ring, uint64_t user) {
  Slot* slot = find(Slot::kVacant, 0);
  if (slot == nullptr) {
    slot = new Slot;
    while (!first_.compare_exchange_weak(slot->next_, slot)) {
    }
  }
  if (ring->bound()) ++bound_count_;
  slot->user_ = user;
  slot->thread_id_ = static_cast<pid_t>(syscall(SYS_gettid));
  slot->ring_ = ring.release();
  return *slot;
}

std::unique_ptr<Ring> RingPool::make_unbound(uint32_t depth) {
  try {
    if (poller_) return std::make_unique<Ring>(store_.counters, depth, Ring::Polled{&*poller_});
  } catch (const Refusal& refusal) {
    warn_of_no_polling(refusal);
  }
  return std::make_unique<Ring>(store_.counters, depth);
}

RingPool::Slot* RingPool::add_bound(uint32_t depth, uint64_t thread) noexcept {
  const Clock::time_point now = Clock::now();
  if (now < bind_after_.load()) return nullptr;
  close_rings_of_exited_threads();
  Clock::time_point next_try = now + kPauseAfterRefusal;
  try {
    if (bound_count_ < kMostBoundRings) {
      return &add(std::make_unique<Ring>(store_.counters, depth, Ring::Bound{}), thread);
    }
  } catch (const Refusal& refusal) {
    if (refusal.os_errno() == EINVAL) next_try = Clock::time_point::max();
  } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): the queue has another ring
  }
  bind_after_ = next_try;
  return nullptr;
}

void RingPool::close_rings_of_exited_threads() {
  for (Slot* slot = first_; slot != nullptr; slot = slot->next_) {
    const uint64_t user = slot->idle_for_;
    if (user <= Slot::kAnyThread || !has_exited(slot->thread_id_) || !slot->try_take(user))
      continue;
    close_ring(*slot);
    slot->give_back();
  }
}

void RingPool::warn_of_no_polling(const Refusal& refusal) const {
  const std::string message = std::string("going on without sqpoll: ") + refusal.what();
  store_.log(VS_PLUGIN_LOG_WARNING, message.c_str());
}

}  // namespace vs::plugin
