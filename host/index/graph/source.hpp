#pragma once

#include <cstdint>
#include <vector>

#include "index/candidates.hpp"
#include "index/graph/walker.hpp"
#include "index/ranking.hpp"

namespace vs::graph {

// Finds candidates in the segments of release 1.0. For one thread.
class Source {
 public:
  // Appends admitted rows of the job's graphs, as CellSource does for its cells.
  void find(const SearchJob& job, const ShortlistSize& size, const float* query,
            std::vector<Candidate>& candidates);

 private:
  void configure(const SearchJob& job, const ShortlistSize& size);
  void search_segment(uint32_t position, const float* query, std::vector<Candidate>& candidates);
  bool walk(const SegmentView& segment, Walker& walker);
  bool is_still_finding(const Walker& walker) const;
  void scan(const SegmentView& segment, Walker& walker);
  void consider(const SegmentView& segment, std::span<const Estimate> estimates, size_t first_order,
                float ceiling);
  bool is_hopeless(const Estimate& estimate, float limit) const;
  void drop_hopeless();

  struct Kept {
    Estimate estimate;
    uint32_t order;  // how many rows the walk had seen before it; 0 for a duplicate
  };

  const SearchJob* job_ = nullptr;
  uint32_t k_ = 0;
  uint64_t eligible_count_ = 0;
  uint32_t fixed_width_ = 0;  // of the beam; 0 to widen it as far as the data asks for
  uint32_t best_count_ = 0;
  float keep_deviations_ = 0;  // how far behind the best a row is still worth keeping
  NthSmallest best_;           // of best_count_ estimates, over all segments so far
  NthSmallest top_;            // the same for k estimates, if those are fewer
  std::vector<Kept> kept_;
};

}  // namespace vs::graph
