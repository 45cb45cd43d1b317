#include "collection/merge_policy.hpp"

#include <algorithm>

#include "search/index.hpp"

namespace vs::collection {
namespace {

constexpr uint64_t kFanIn = 4;
// So few rows are rewritten in about the time that a commit takes to sync.
constexpr uint64_t kFirstTierRows = 256;

uint32_t tier_of(uint64_t live_count) {
  uint32_t tier = 0;
  for (uint64_t limit = kFirstTierRows; live_count >= limit; limit *= kFanIn) ++tier;
  return tier;
}

}  // namespace

std::vector<size_t> choose_merge(std::span<const SegmentSize> segments) {
  std::vector<size_t> chosen;
  uint64_t chosen_rows = 0;
  const auto choose = [&](size_t index) {
    if (chosen_rows + segments[index].live_count > kMaxIndexRows) return;
    chosen.push_back(index);
    chosen_rows += segments[index].live_count;
  };
  const auto is_wasteful = [&](size_t index) {
    return segments[index].deleted_count > segments[index].live_count;
  };
  for (size_t i = 0; i < segments.size(); ++i) {
    if (is_wasteful(i)) choose(i);
  }
  // The result counts in the tier where it would land, so a cascade is one merge and not several.
  // The top tier is left alone, because four of its segments may not fit into one.
  for (uint32_t tier = 0; tier < tier_of(kMaxIndexRows / kFanIn); ++tier) {
    std::vector<size_t> members;
    for (size_t i = 0; i < segments.size(); ++i) {
      if (!is_wasteful(i) && tier_of(segments[i].live_count) == tier) members.push_back(i);
    }
    const bool result_joins = !chosen.empty() && tier_of(chosen_rows) == tier;
    if (members.size() + (result_joins ? 1 : 0) >= kFanIn) std::ranges::for_each(members, choose);
  }
  std::ranges::sort(chosen);
  return chosen;
}

}  // namespace vs::collection
