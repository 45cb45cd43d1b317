// The seam's replacements for libaio and liburing. It links neither, so that a test can still see
// whether the host has loaded them.

#include <linux/aio_abi.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <span>

#include "support/seam_state.hpp"

using namespace vs::test::seam;

namespace {

template <class... Arguments>
int kernel(long number, Arguments... arguments) {
  const long result = syscall(number, arguments...);
  return result < 0 ? -errno : static_cast<int>(result);
}

}  // namespace

SEAM_REPLACEMENT int io_setup(int capacity, void** context) {
  if (const int os_errno = strike_call()) return -os_errno;
  return kernel(SYS_io_setup, capacity, context);
}

SEAM_REPLACEMENT int io_destroy(void* context) {
  for (const HeldRead& read : unhold(context)) read.perform();  // the kernel waits for them
  return kernel(SYS_io_destroy, context);
}

SEAM_REPLACEMENT int io_submit(void* context, long count, iocb** blocks) {
  if (const std::optional<int> fault = strike(Site::kCall, count > 1)) {
    if (*fault != kShorten) return -*fault;
    count /= 2;
  }
  if (!stalling()) return kernel(SYS_io_submit, context, count, blocks);
  iocb& block = *blocks[0];
  const bool held =
      hold({context, reinterpret_cast<uint64_t>(&block), static_cast<int>(block.aio_fildes),
            reinterpret_cast<void*>(block.aio_buf), block.aio_nbytes,
            static_cast<uint64_t>(block.aio_offset)});
  return held ? 1 : kernel(SYS_io_submit, context, 1L, blocks);
}

SEAM_REPLACEMENT int io_getevents(void* context, long least, long most, io_event* events,
                                  timespec* timeout) {
  if (const std::optional<int> fault = strike(Site::kCall, least > 1)) {
    if (*fault != kShorten) return -*fault;
    least = most = 1;
  }
  timespec stall{0, kStallNs};
  const bool stalled = stalling() && least > 0;
  const int count =
      kernel(SYS_io_getevents, context, least, most, events, stalled ? &stall : timeout);
  if (stalled && count == 0) {
    for (const HeldRead& read : unhold(context)) kernel(SYS_io_submit, context, 1L, &read.key);
  }
  if (count <= 0 || !injecting()) return count;
  std::reverse(events, events + count);
  for (io_event& event : std::span(events, count)) {
    const iocb& block = *reinterpret_cast<iocb*>(event.obj);
    event.res = strike_read(Site::kCompletion, reinterpret_cast<void*>(block.aio_buf), event.res);
  }
  return count;
}

#if __has_include(<liburing.h>)
#include <liburing.h>

namespace {

void* liburing() { return dlopen("liburing.so.2", RTLD_NOW); }

// The entries stay in the ring until they are reused, so the latest with a tag is that read's.
void* buffer_of(const io_uring& ring, uint64_t user_data) {
  for (unsigned age = 1; age <= ring.sq.ring_entries; ++age) {
    const io_uring_sqe& entry = ring.sq.sqes[(ring.sq.sqe_tail - age) & ring.sq.ring_mask];
    if (entry.user_data == user_data) return reinterpret_cast<void*>(entry.addr);
  }
  return nullptr;
}

// A held read goes to the kernel as a timer, and is performed when that is seen to have expired.
void hold_some(io_uring& ring) {
  static __kernel_timespec stall{0, kStallNs};
  for (unsigned index = ring.sq.sqe_head; index != ring.sq.sqe_tail; ++index) {
    io_uring_sqe& entry = ring.sq.sqes[index & ring.sq.ring_mask];
    const uint64_t key = entry.user_data;
    if (hold({&ring, key, entry.fd, reinterpret_cast<void*>(entry.addr), entry.len, entry.off})) {
      io_uring_prep_timeout(&entry, &stall, 0, 0);
      entry.user_data = key;
    }
  }
}

int submit_half(io_uring& ring) {
  ring.sq.sqe_head = ring.sq.sqe_tail;
  io_uring_smp_store_release(ring.sq.ktail, ring.sq.sqe_tail);
  return kernel(SYS_io_uring_enter, ring.ring_fd, (io_uring_sq_ready(&ring) + 1) / 2, 0,
                IORING_ENTER_GETEVENTS, nullptr, 0L);
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)

SEAM_REPLACEMENT int io_uring_queue_init_params(unsigned entries, io_uring* ring,
                                                io_uring_params* parameters) {
  if (const int os_errno = strike_call()) return -os_errno;
  return SEAM_REAL(liburing(), io_uring_queue_init_params)(entries, ring, parameters);
}

SEAM_REPLACEMENT int io_uring_register_buffers(io_uring* ring, const iovec* buffers,
                                               unsigned count) {
  if (const int os_errno = strike_call()) return -os_errno;
  return SEAM_REAL(liburing(), io_uring_register_buffers)(ring, buffers, count);
}

SEAM_REPLACEMENT int io_uring_submit_and_wait(io_uring* ring, unsigned wanted) {
  const bool polled = (ring->flags & IORING_SETUP_SQPOLL) != 0;
  const std::optional<int> fault = strike(Site::kCall, !polled);
  if (fault && *fault != kShorten) return -*fault;  // so these reads never reach the device
  if (stalling()) hold_some(*ring);
  if (fault) return submit_half(*ring);
  return SEAM_REAL(liburing(), io_uring_submit_and_wait)(ring, wanted);
}

SEAM_REPLACEMENT unsigned io_uring_peek_batch_cqe(io_uring* ring, io_uring_cqe** entries,
                                                  unsigned most) {
  const unsigned count = SEAM_REAL(liburing(), io_uring_peek_batch_cqe)(ring, entries, most);
  if (!injecting() && !stalling()) return count;
  std::reverse(entries, entries + count);
  for (io_uring_cqe* entry : std::span(entries, count)) {
    void* buffer = buffer_of(*ring, entry->user_data);
    for (const HeldRead& read : unhold(ring, entry->user_data)) {
      entry->res = static_cast<int32_t>(read.perform());
      buffer = read.buffer;
    }
    if (buffer == nullptr) continue;
    entry->res = static_cast<int32_t>(strike_read(Site::kCompletion, buffer, entry->res));
  }
  return count;
}

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif
