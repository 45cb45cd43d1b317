#pragma once

#include <vecstore/vecstore.h>

#include <algorithm>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "search/estimator.hpp"
#include "search/index.hpp"
#include "search/ranking.hpp"
#include "search/router.hpp"

namespace vs {

// A walk starts from at most this many rows of each cell that is near the query.
constexpr uint32_t kSeedsPerCell = 64;

// The goal of a plain beam search. A goal says how promising an estimate is, how promising it must
// be for its links to be followed, and takes note of those that are.
class Beam {
 public:
  void reset(uint32_t width) { limit_.reset(width); }
  static float promise(const Estimate& estimate) { return estimate.distance; }
  float limit() const { return limit_.value(); }
  void note(const Estimate& estimate) { limit_.offer(estimate.distance); }

 private:
  NthSmallest limit_;
};

// Walks the graph of one index for one query at a time, and estimates no row twice. For one thread.
class Walker {
 public:
  Walker(const Index& index, vs_metric metric);

  // Where the caller puts the next query, rotated, before calling start.
  float* query() { return query_.data(); }
  void start();

  // Estimates those of `rows` that it has not seen yet.
  void visit(std::span<const uint32_t> rows);

  // Visits a sample of the cells nearest to the query, as far as `is_linked`, and returns the level
  // to descend from. The centroids thus stand in for the top of the hierarchy.
  uint32_t enter(FunctionRef<bool(uint32_t row)> is_linked);

  // Closes in on the query on each level from `top` down to, but not including, `bottom`.
  void descend(uint32_t top, uint32_t bottom);

  // Follows the links of one level, most promising row first, starting from all that it has seen.
  // With `adjacent`, a row is also linked to the two stored next to it: they are near, cost no
  // memory, and leave no row out of reach. Returns false if it gave up after seeing `most_seen`.
  template <class Goal>
  bool walk(uint32_t level, Goal& goal, bool adjacent = false, size_t most_seen = SIZE_MAX);

  std::span<const Estimate> seen() const { return {seen_.data(), seen_count_}; }
  // Bit r % 64 of word r / 64 is set if row r has been seen.
  uint64_t seen_word(size_t word) const { return seen_bits_[word]; }
  Estimator& estimator() { return estimator_; }

 private:
  void follow_links(uint32_t row, uint32_t level, bool adjacent);

  const Index* index_;
  std::vector<float> query_;
  Estimator estimator_;
  Router router_;
  Beam beam_;
  std::vector<uint64_t> seen_bits_;
  std::vector<Estimate> seen_;  // only ever grows; the first seen_count_ are in use
  size_t seen_count_ = 0;
  std::vector<uint32_t> seeds_;
  std::vector<uint32_t> fresh_;
  std::vector<Ranked> frontier_;  // a heap, the most promising on top
};

template <class Goal>
bool Walker::walk(uint32_t level, Goal& goal, bool adjacent, size_t most_seen) {
  frontier_.clear();
  for (size_t judged = 0;;) {
    for (; judged < seen_count_; ++judged) {
      const Estimate& estimate = seen_[judged];
      const float promise = goal.promise(estimate);
      if (!(promise <= goal.limit()) || !Graph::is_on(estimate.row, level)) continue;
      goal.note(estimate);
      __builtin_prefetch(index_->graph().links(estimate.row, level));
      __builtin_prefetch(index_->graph().links(estimate.row, level) + 16);
      frontier_.emplace_back(promise, estimate.row);
      std::push_heap(frontier_.begin(), frontier_.end(), std::greater());
    }
    if (frontier_.empty() || frontier_.front().distance() > goal.limit()) return true;
    if (seen_count_ > most_seen) return false;
    const uint32_t row = frontier_.front().row();
    std::pop_heap(frontier_.begin(), frontier_.end(), std::greater());
    frontier_.pop_back();
    follow_links(row, level, adjacent);
  }
}

}  // namespace vs
