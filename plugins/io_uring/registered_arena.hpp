#pragma once

#include <liburing.h>

#include <cstddef>
#include <cstdint>
#include <span>

namespace vs::plugin {

// The memory that a queue reads into.
struct Arena {
  explicit Arena(std::span<std::byte> memory);

  std::span<std::byte> bytes;
  uint64_t serial;  // unique in the process, whereas an address is used again
};

// Buffer 0 of a ring: the arena of the queue that has kept it busy. Needs Linux 5.13.
class RegisteredArena {
 public:
  explicit RegisteredArena(io_uring& ring) : ring_(ring) {}

  bool holds(const Arena& arena) const { return held_ == arena.serial; }
  // Comes before reads into the arena, and registers it once that is worth the cost. False if the
  // kernel has just refused.
  bool offer(const Arena& arena, size_t read_count);

 private:
  bool replace_with(std::span<std::byte> bytes);

  io_uring& ring_;
  bool has_table_ = false;
  uint64_t held_ = 0;
  uint64_t latest_ = 0;
  uint64_t latest_reads_ = 0;  // in a row
};

}  // namespace vs::plugin
