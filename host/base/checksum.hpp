#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace vs {

// XXH3, 64 bits, seed 0.
uint64_t checksum(std::span<const std::byte> bytes);

// What the side table holds for a row: the low half of the checksum of its elements.
inline uint32_t row_checksum(std::span<const std::byte> row) {
  return static_cast<uint32_t>(checksum(row));
}

}  // namespace vs
