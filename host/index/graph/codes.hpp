// One-bit codes (RaBitQ: Gao and Long, 2024). A row is kept as the centroid of its cell, and the
// signs of its rotated residual from there.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "base/prefetch.hpp"
#include "index/graph/code_kernels.hpp"

namespace vs::graph {

// What follows the bits of a code. With s the signs (+1 or -1) of the residual r, the inner product
// of r with any v is estimated, without bias, by scale * <s, v>.
struct CodeFactors {
  float scale;
  float norm2;   // of the residual
  float offset;  // ip: <centroid, r>. cosine: 0.5 for a zero row. Otherwise 0.
  uint16_t cell;
  uint16_t set_bits : 15;
  // Set for a row that all but repeats the one before it. Copied documents would fill a beam
  // with one point, so a run of them takes one place.
  uint16_t is_duplicate : 1;
};
static_assert(sizeof(CodeFactors) == 16);

constexpr size_t record_bytes(uint32_t width) { return width / 8 + sizeof(CodeFactors); }

// A view of records that lie back to back, followed by kCodeSlackBytes, and of their centroids.
struct Codes {
  const uint8_t* records = nullptr;
  const float* centroids = nullptr;
  uint32_t width = 0;
  uint32_t count = 0;
  uint32_t cell_count = 0;

  const uint8_t* code(uint32_t row) const { return records + row * record_bytes(width); }
  const CodeFactors& factors(uint32_t row) const {
    return *reinterpret_cast<const CodeFactors*>(code(row) + width / 8);
  }
  // In range even if the record is damaged.
  uint32_t cell(uint32_t row) const {
    return std::min<uint32_t>(factors(row).cell, cell_count - 1);
  }
  bool is_duplicate(uint32_t row) const { return factors(row).is_duplicate != 0; }
  const float* centroid(uint32_t cell) const { return centroids + size_t{cell} * width; }

  void prefetch(uint32_t row) const {
    const uint8_t* record = code(row);
    const size_t bytes = record_bytes(width);
    vs::prefetch(record, bytes);
    vs::prefetch(record + bytes - 1);
  }
};

// Writes the record, as for ip, of a rotated vector that belongs to `cell` of `codes`.
void encode(const Codes& codes, const float* rotated, uint32_t cell, uint8_t* record);

// <s, v> for the signs s of a code, given the sum of v's levels at its set bits.
inline float signed_sum(const Quantized& v, uint32_t width, uint32_t levels, uint32_t set_bits) {
  const auto twice =
      static_cast<int32_t>(4 * levels - 30 * set_bits + 15 * width - 2 * v.level_sum);
  return 0.5F * v.step * static_cast<float>(twice);
}

}  // namespace vs::graph
