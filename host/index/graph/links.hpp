#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>

#include "base/prefetch.hpp"

namespace vs::graph {

// A view of the links of an HNSW graph (Malkov and Yashunin, 2018). Level l holds the rows whose
// numbers are multiples of 16^l. That needs no table, and since neighbours are stored together, it
// samples the data more evenly than chance would.
class Graph {
 public:
  static constexpr uint32_t kMaxLevels = 8;
  static constexpr uint32_t kLevelShift = 4;

  Graph(const uint32_t* links, uint32_t row_count, uint32_t degree, uint32_t level_count)
      : links_(links), degree_(degree), level_count_(level_count) {
    for (uint32_t level = 0; level < level_count; ++level) {
      const size_t rows = (size_t{row_count - 1} >> kLevelShift * level) + 1;
      starts_[level + 1] = starts_[level] + rows * this->degree(level);
    }
  }

  static constexpr uint32_t spacing(uint32_t level) { return 1U << kLevelShift * level; }
  static constexpr bool is_on(uint32_t row, uint32_t level) { return row % spacing(level) == 0; }

  // The lowest level that has at most `most` out of `row_count` consecutive rows.
  static constexpr uint32_t level_with(uint32_t most, uint32_t row_count) {
    uint32_t level = 0;
    while (row_count / spacing(level) > most) ++level;
    return level;
  }

  // 0 for a segment that is only ever scanned.
  uint32_t level_count() const { return level_count_; }
  uint32_t degree(uint32_t level) const { return level == 0 ? degree_ : degree_ / 2; }
  size_t link_count() const { return starts_[level_count_]; }

  size_t position(uint32_t row, uint32_t level) const {
    return starts_[level] + size_t{row >> kLevelShift * level} * degree(level);
  }
  // A list that is not full ends with a number that is no row.
  const uint32_t* links(uint32_t row, uint32_t level) const {
    return links_ + position(row, level);
  }
  void prefetch(uint32_t row, uint32_t level) const {
    vs::prefetch(links(row, level));
    vs::prefetch(links(row, level) + degree(level) - 1);
  }

 private:
  const uint32_t* links_;
  uint32_t degree_;
  uint32_t level_count_;
  std::array<size_t, kMaxLevels + 1> starts_ = {};
};

}  // namespace vs::graph
