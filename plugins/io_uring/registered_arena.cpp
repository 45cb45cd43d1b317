#include "io_uring/registered_arena.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <utility>

namespace vs::plugin {
namespace {

// Pinning an arena costs about as much as pinning the pages of so many reads.
constexpr uint64_t kReadsWorthRegistering = 512;

constexpr size_t kReservePieceBytes = size_t{256} * 1024;
constexpr unsigned kMostReservePieces = 64;
using BufferTable = std::array<iovec, 1 + kMostReservePieces>;

unsigned reserve_piece_count() {
  rlimit limit{};
  getrlimit(RLIMIT_MEMLOCK, &limit);
  return std::min<rlim_t>(limit.rlim_cur / 2 / kReservePieceBytes, kMostReservePieces);
}

}  // namespace

Arena::Arena(std::span<std::byte> memory) : bytes(memory) {
  static std::atomic<uint64_t> count = 0;
  serial = ++count;
}

bool RegisteredArena::offer(const Arena& arena, size_t read_count) {
  if (std::exchange(latest_, arena.serial) != arena.serial) latest_reads_ = 0;
  if (holds(arena) || latest_reads_ >= kReadsWorthRegistering) return true;
  latest_reads_ += read_count;
  if (latest_reads_ < kReadsWorthRegistering) return true;
  held_ = replace_with(arena.bytes) ? arena.serial : 0;
  return holds(arena);
}

// Rings count against the same limit as buffers, and matter more. Only the kernel knows what all
// the processes of the user have locked, and whether this one is exempt. So half of the limit is
// registered along with the arena, and then given back.
bool RegisteredArena::replace_with(std::span<std::byte> bytes) {
  const BufferTable empty{};
  has_table_ = has_table_ || io_uring_register_buffers(&ring_, empty.data(), empty.size()) == 0;
  if (!has_table_) return false;
  void* piece =
      mmap(nullptr, kReservePieceBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (piece == MAP_FAILED) return false;
  madvise(piece, kReservePieceBytes, MADV_NOHUGEPAGE);  // a huge page is counted only once

  BufferTable table;
  table.fill({piece, kReservePieceBytes});
  table[0] = {bytes.data(), bytes.size()};
  const unsigned count = 1 + reserve_piece_count();
  const bool fits = std::cmp_equal(
      io_uring_register_buffers_update_tag(&ring_, 0, table.data(), nullptr, count), count);
  const unsigned kept = fits ? 1 : 0;
  io_uring_register_buffers_update_tag(&ring_, kept, empty.data(), nullptr, count - kept);
  munmap(piece, kReservePieceBytes);
  return fits;
}

}  // namespace vs::plugin
