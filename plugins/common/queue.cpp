#include "common/queue.hpp"

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <type_traits>

namespace {

// Decides whether to try again after a failure, so that one that lasts ends in an error and not in
// a hang.
class Patience {
 public:
  bool allows(int os_errno) {
    if (os_errno == EINTR) return ++interruptions_ <= kMaxInterruptions;
    if (!vs::plugin::is_transient(os_errno) || ++pauses_ > kMaxPauses) return false;
    const timespec pause{0, 1000L * pauses_ * pauses_};
    nanosleep(&pause, nullptr);
    return true;
  }

 private:
  static constexpr int kMaxInterruptions = 30'000;  // a stall of 30 s under a 1 kHz signal
  static constexpr int kMaxPauses = 150;            // about a second in all

  int interruptions_ = 0;
  int pauses_ = 0;
};

template <class T>
T& element(T* array, uint32_t index, uint32_t stride) {
  using Byte = std::conditional_t<std::is_const_v<T>, const std::byte, std::byte>;
  return *reinterpret_cast<T*>(reinterpret_cast<Byte*>(array) + size_t{index} * stride);
}

void add(std::atomic<uint64_t>& counter, uint64_t amount) {
  if (amount != 0) counter.fetch_add(amount, std::memory_order_relaxed);
}

}  // namespace

vs_store_queue::vs_store_queue(vs_store& store, uint32_t depth, std::span<std::byte> arena)
    : counters_(store.counters), arena_(arena), reads_(depth) {
  unused_.reserve(depth);
  finished_.reserve(depth);
  for (Read& read : reads_) unused_.push_back(&read);
  ++counters_.live_queues;
}

vs_store_queue::~vs_store_queue() { --counters_.live_queues; }

int vs_store_queue::submit(const vs_store_request* requests, uint32_t count, uint32_t stride,
                           uint32_t& accepted) noexcept {
  accepted = static_cast<uint32_t>(std::min<size_t>(count, unused_.size()));
  const std::span<Read* const> reads = std::span(unused_).last(accepted);
  uint64_t bytes = 0;
  for (uint32_t i = 0; i < accepted; ++i) {
    const vs_store_request& request = element(requests, i, stride);
    *reads[i] = {.file = request.file,
                 .data = arena_.data() + request.arena_offset,
                 .offset_bytes = request.offset_bytes,
                 .tag = request.tag,
                 .asked_bytes = request.asked_bytes,
                 .needed_bytes = request.needed_bytes};
    bytes += request.asked_bytes;
  }
  int failure = reads.empty() ? 0 : start(reads);
  unused_.resize(unused_.size() - accepted);
  if (vs::plugin::is_transient(failure)) {
    ++retries_;
    failure = 0;
  }
  add(counters_.requests, accepted);
  add(counters_.bytes, bytes);
  report_counts();
  return failure;
}

int vs_store_queue::reap(uint32_t least, int64_t timeout_us, vs_store_completion* completions,
                         uint32_t capacity, uint32_t stride, uint32_t& count) noexcept {
  const auto in_flight = static_cast<uint32_t>(reads_.size() - unused_.size());
  least = std::min({least, capacity, in_flight});
  const int failure = finished_.size() < in_flight ? await(least, timeout_us) : 0;
  count = failure == 0 ? static_cast<uint32_t>(std::min<size_t>(capacity, finished_.size())) : 0;
  for (uint32_t i = 0; i < count; ++i) {
    Read& read = *finished_[i];
    element(completions, i, stride) = {read.tag, read.data, read.status, 0};
    system_calls_ += read.system_calls;
    retries_ += read.retries;
    unused_.push_back(&read);
  }
  finished_.erase(finished_.begin(), finished_.begin() + count);
  report_counts();
  return failure;
}

int vs_store_queue::notify(int event_descriptor) noexcept {
  static std::atomic<uint64_t> serial = 0;
  if (event_descriptor != event_.descriptor) event_ = {event_descriptor, ++serial};
  if (unused_.size() == reads_.size()) return 0;
  return finished_.empty() && arm() ? 0 : EAGAIN;
}

int vs_store_queue::await(uint32_t least, int64_t timeout_us) {
  Deadline deadline(timeout_us);
  Patience patience;
  do {
    const auto before = static_cast<uint32_t>(finished_.size());
    const int failure = collect(least - std::min(least, before), deadline);
    if (finished_.size() > before) patience = {};
    if (failure != 0) {
      if (!patience.allows(failure)) return failure;
      ++retries_;
    }
  } while (finished_.size() < least && !deadline.passed());
  return 0;
}

void vs_store_queue::report_counts() {
  add(counters_.system_calls, system_calls_);
  add(counters_.retries, retries_);
  system_calls_ = retries_ = 0;
}
