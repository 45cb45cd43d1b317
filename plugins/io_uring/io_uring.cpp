// io_uring: one ring for each queue, reading into the queue's registered arena.

#include <liburing.h>
#include <poll.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "common/queue.hpp"
#include "common/store.hpp"
#include "io_uring/ring.hpp"

namespace vs::plugin {
namespace {

constexpr int64_t kDrainTimeoutUs = 60'000'000;
constexpr useconds_t kDrainPauseUs = 100;

// Rings count against the same limit as registered buffers, and matter more: leave them half.
uint64_t pinning_budget_bytes() {
  rlimit limit{};
  if (geteuid() == 0 || getrlimit(RLIMIT_MEMLOCK, &limit) != 0) return UINT64_MAX;
  return limit.rlim_cur / 2;
}

class Store final : public vs_store {
 public:
  explicit Store(const vs_store_setup& setup)
      : vs_store(setup), register_buffers_(Options(setup).flag("register_buffers", true)) {
    if (!Options(setup).flag("sqpoll", false)) return;
    try {
      poller_.emplace(counters, 1, Ring::Polled{});
    } catch (const Refusal& refusal) {
      warn_of_no_polling(refusal);
    }
  }

  std::unique_ptr<vs_store_queue> make_queue(uint32_t depth, std::span<std::byte> arena) override;

  std::unique_ptr<Ring> make_ring(uint32_t depth) {
    try {
      if (poller_) return std::make_unique<Ring>(counters, depth, Ring::Polled{&*poller_});
    } catch (const Refusal& refusal) {
      warn_of_no_polling(refusal);
    }
    return std::make_unique<Ring>(counters, depth);
  }

  // Returns how many bytes it registered: all or none.
  uint64_t pin(Ring& ring, std::span<std::byte> arena) {
    if (!register_buffers_ || !ring.can_pin_memory()) return 0;
    const iovec buffer{arena.data(), arena.size()};
    if ((pinned_bytes_ += arena.size()) <= pinning_budget_bytes() &&
        io_uring_register_buffers(ring.get(), &buffer, 1) == 0) {
      return arena.size();
    }
    unpin(arena.size());
    if (!told_of_plain_buffers_.exchange(true)) {
      log(VS_PLUGIN_LOG_INFO,
          "a queue's memory cannot be registered, so its reads cost a little more CPU; raise "
          "ulimit -l");
    }
    return 0;
  }

  void unpin(uint64_t bytes) { pinned_bytes_ -= bytes; }

 private:
  void warn_of_no_polling(const Refusal& refusal) const {
    const std::string message = std::string("going on without sqpoll: ") + refusal.what();
    log(VS_PLUGIN_LOG_WARNING, message.c_str());
  }

  const bool register_buffers_;
  std::optional<Ring> poller_;  // takes no reads; owns the polling thread that all rings share
  std::atomic<uint64_t> pinned_bytes_ = 0;
  std::atomic<bool> told_of_plain_buffers_ = false;
};

class Queue final : public vs_store_queue {
 public:
  Queue(Store& store, uint32_t depth, std::span<std::byte> arena)
      : vs_store_queue(store, depth, arena),
        store_(store),
        entries_(depth),
        ring_(store.make_ring(depth)),
        pinned_bytes_(depth > 1 ? store.pin(*ring_, arena) : 0) {}  // not worth it for a probe
  ~Queue() override { store_.unpin(pinned_bytes_); }

  // Closing a ring does not wait for its reads. This waits without io_uring_enter, which may be
  // the very call that has failed.
  int drain() noexcept override {
    // Entries that the kernel has not taken end with the ring, unless a thread polls for them.
    if (ring_->polled() && io_uring_sq_ready(ring()) > 0) {
      if (const int failure = enter(0)) return failure;
    }
    const uint32_t never_started = ring_->polled() ? 0 : io_uring_sq_ready(ring());
    Deadline deadline(kDrainTimeoutUs);
    while (true) {
      const auto discarded = static_cast<uint32_t>(peek().size());
      io_uring_cq_advance(ring(), discarded);
      in_ring_ -= discarded;
      if (in_ring_ == never_started) return 0;
      if (deadline.passed()) return ETIMEDOUT;
      if (wait_for_any(deadline) != 0) usleep(kDrainPauseUs);
    }
  }

 private:
  io_uring* ring() { return ring_->get(); }

  int start(std::span<Read* const> reads) noexcept override {
    ring_->mute();
    for (Read* read : reads) prepare(*read);
    int failure = enter(0);
    while (failure == 0 && unsubmitted()) failure = enter(0);
    return failure;
  }

  int collect(uint32_t wanted, Deadline& deadline) noexcept override {
    ring_->mute();
    wanted -= std::min(wanted, harvest());
    // A wait that reports success may still have been cut short, so only completions are counted.
    int failure = enter(deadline.limited() ? 0 : wanted);
    if (failure == 0 && wanted > 0 && deadline.limited() && !unsubmitted()) {
      failure = wait_for_any(deadline);
    }
    harvest();
    return failure;
  }

  bool arm() noexcept override {
    if (unsubmitted() || io_uring_cq_ready(ring()) > 0 || enter(0) != 0) return false;
    if (!ring_->signal(event())) return false;
    // Catches what completed while the ring was mute.
    count_system_calls();
    return io_uring_get_events(ring()) >= 0 && io_uring_cq_ready(ring()) == 0;
  }

  void prepare(Read& read) {
    io_uring_sqe* entry = io_uring_get_sqe(ring());  // the ring has room for the queue's depth
    if (pinned_bytes_ != 0) {
      io_uring_prep_read_fixed(entry, read.file->descriptor, read.rest(), read.rest_bytes(),
                               read.rest_offset(), 0);
    } else {
      io_uring_prep_read(entry, read.file->descriptor, read.rest(), read.rest_bytes(),
                         read.rest_offset());
    }
    io_uring_sqe_set_data(entry, &read);
    ++in_ring_;
  }

  bool unsubmitted() { return !ring_->polled() && io_uring_sq_ready(ring()) > 0; }

  // Submits what is prepared and waits for `wanted` completions, in at most one system call.
  int enter(uint32_t wanted) {
    const bool submitting = unsubmitted();
    const bool kernel_asks =
        (IO_URING_READ_ONCE(*ring()->sq.kflags) & IORING_SQ_TASKRUN) != 0 ||
        ((IO_URING_READ_ONCE(*ring()->sq.kflags) & IORING_SQ_NEED_WAKEUP) != 0 &&
         io_uring_sq_ready(ring()) > 0);
    if (submitting || wanted > 0 || kernel_asks) {
      count_system_calls();
    } else if (io_uring_sq_ready(ring()) == 0) {
      return 0;
    }
    const int result = io_uring_submit_and_wait(ring(), wanted);
    if (result < 0) return -result;
    return submitting && result == 0 ? EAGAIN : 0;
  }

  // io_uring_enter takes a timeout only from Linux 5.11.
  int wait_for_any(Deadline& deadline) {
    if (io_uring_cq_ready(ring()) > 0) return 0;
    pollfd readable{.fd = ring()->ring_fd, .events = POLLIN};
    count_system_calls();
    return ppoll(&readable, 1, deadline.remaining(), nullptr) < 0 ? errno : 0;
  }

  std::span<io_uring_cqe*> peek() {
    if (io_uring_cq_ready(ring()) == 0) return {};  // liburing might enter the kernel
    const auto capacity = static_cast<unsigned>(entries_.size());
    return std::span(entries_).first(io_uring_peek_batch_cqe(ring(), entries_.data(), capacity));
  }

  // Returns how many reads it finished.
  uint32_t harvest() {
    const std::span<io_uring_cqe*> entries = peek();
    uint32_t finished = 0;
    for (const io_uring_cqe* entry : entries) {
      --in_ring_;
      Read& read = *static_cast<Read*>(io_uring_cqe_get_data(entry));
      if (read.settle(entry->res)) {
        finish(read);
        ++finished;
      } else {
        prepare(read);
      }
    }
    io_uring_cq_advance(ring(), static_cast<unsigned>(entries.size()));
    return finished;
  }

  Store& store_;
  std::vector<io_uring_cqe*> entries_;
  std::unique_ptr<Ring> ring_;
  uint64_t pinned_bytes_;
  uint32_t in_ring_ = 0;  // prepared, and their completions not yet seen
};

std::unique_ptr<vs_store_queue> Store::make_queue(uint32_t depth, std::span<std::byte> arena) {
  return std::make_unique<Queue>(*this, depth, arena);
}

}  // namespace
}  // namespace vs::plugin

const vs_plugin* vs_plugin_entry() {
  using namespace vs::plugin;
  return publish({.name = "io_uring",
                  .make_store = make_store<Store>,
                  .library_version = loaded_liburing_version});
}
