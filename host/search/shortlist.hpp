// The first phase of a search: which rows might be among a query's nearest, going by their codes.
#pragma once

#include <cstdint>
#include <vector>

#include "search/ranking.hpp"
#include "search/rerank.hpp"
#include "search/search.hpp"

namespace vs {

// For one thread.
class Shortlister {
 public:
  Shortlister(const SearchJob& job, uint32_t k);

  // Appends one query's candidates from all segments. Their source is the segment's position.
  void find(const float* query, std::vector<Candidate>& candidates);

 private:
  class Goal;

  bool search_segment(uint32_t source, const float* query, std::vector<Candidate>& candidates);
  void scan(const SegmentView& segment, Walker& walker, Goal& goal);
  void keep(const Estimate& estimate, const Goal& goal);
  void drop_hopeless(const Goal& goal);
  void take_smallest_ids(std::vector<Candidate>& candidates) const;

  const SearchJob* job_;
  uint32_t k_;
  uint32_t oversampled_ = 0;  // how many to read; 0 to go by the bound
  uint32_t width_;            // of the beam
  bool adaptive_;             // whether the walk goes as far beyond the beam as the data asks for
  float keep_deviations_;     // how far beyond the beam a row is still worth keeping
  NthSmallest beam_;          // over all segments so far
  NthSmallest own_beam_;      // over this segment
  std::vector<Estimate> kept_;
};

}  // namespace vs
