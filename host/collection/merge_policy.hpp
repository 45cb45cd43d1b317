#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace vs::collection {

struct SegmentSize {
  uint32_t live_count;
  uint32_t deleted_count;
};

// The indexes, ascending, of the segments to rewrite as one; perhaps none.
//
// Segments fall into tiers by their live rows, each tier four times the size of the one below. Four
// in a tier are merged, so n rows make O(log n) segments and each row is rewritten O(log n) times.
// A segment that is mostly deleted rows is rewritten too.
std::vector<size_t> choose_merge(std::span<const SegmentSize> segments);

}  // namespace vs::collection
