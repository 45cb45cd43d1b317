#include "search/shortlist.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/pages.hpp"
#include "search/walker.hpp"

namespace vs {
namespace {

// The adaptive beam holds this many rows more than k.
constexpr uint32_t kSpareWidth = 16;
// It also follows the links of rows that lie within this share of |query - centroid| |residual|
// beyond it. The denser distances are there, as in many dimensions, the more rows that takes in.
constexpr float kReach = 0.05F;
constexpr float kLeastReachDeviations = 1.0F;

// Even if other segments have filled the beam with better rows, a walk first finds its own best.
constexpr uint32_t kOwnWidth = 24;

// The k-th estimate is the luckiest of many, and so lies below the k-th true distance.
constexpr float kLuckDeviations = 1.5F;

// For choosing between the two: a walk sees about this many rows for each place in its beam, and a
// row costs it this many times what it costs a scan.
constexpr uint64_t kSeenPerPlace = 10;
constexpr uint64_t kWalkCost = 3;

}  // namespace

// What a walk or a scan of one segment is after. Rows that are deleted or filtered out lead the way
// like any other, but take no place in the beam.
class Shortlister::Goal {
 public:
  Goal(Shortlister& owner, const SegmentView& segment) : owner_(&owner), segment_(&segment) {
    const auto width = static_cast<float>(segment.index->codes().width);
    reach_ = owner.adaptive_ ? std::max(kReach * std::sqrt(width), kLeastReachDeviations) : 0;
    owner.own_beam_.reset(owner.beam_.value() < kInfinity ? kOwnWidth : 0);
    update_limit();
  }

  float promise(const Estimate& estimate) const {
    return estimate.distance - reach_ * estimate.deviation;
  }
  float limit() const { return limit_; }

  void note(const Estimate& estimate) {
    if (!(estimate.distance < limit_) || !admits(estimate.row)) return;
    owner_->beam_.offer(estimate.distance);
    owner_->own_beam_.offer(estimate.distance);
    update_limit();
  }

  bool admits(uint32_t row) const { return is_admitted(*owner_->job_, *segment_, row); }

  bool is_hopeless(const Estimate& estimate) const {
    return estimate.distance - owner_->keep_deviations_ * estimate.deviation >
           owner_->beam_.value();
  }

 private:
  void update_limit() { limit_ = std::max(owner_->beam_.value(), owner_->own_beam_.value()); }

  Shortlister* owner_;
  const SegmentView* segment_;
  float reach_;  // in deviations
  float limit_;
};

Shortlister::Shortlister(const SearchJob& job, uint32_t k) : job_(&job), k_(k) {
  const SearchSettings& settings = job.settings;
  uint64_t eligible_count = 0;
  for (const SegmentView& segment : job.segments) eligible_count += segment.eligible_count;
  const auto at_most_all = [&](double count) {
    return static_cast<uint32_t>(std::min({count, eligible_count + 1.0, 2e9}));
  };

  if (settings.oversample > 0)
    oversampled_ = at_most_all(std::round(1.0 * k * settings.oversample));
  adaptive_ = settings.ef == 0 && oversampled_ == 0;
  width_ = at_most_all(adaptive_ ? k + kSpareWidth : std::max({k, settings.ef, oversampled_}));
  keep_deviations_ = oversampled_ > 0 ? 0 : settings.epsilon + kLuckDeviations;
}

void Shortlister::find(const float* query, std::vector<Candidate>& candidates) {
  beam_.reset(width_);
  for (uint32_t source = 0; source < job_->segments.size(); ++source) {
    if (job_->segments[source].eligible_count == 0) continue;
    if (!search_segment(source, query, candidates)) return take_smallest_ids(candidates);
  }
  if (oversampled_ == 0) return;
  keep_best_estimates(candidates, oversampled_);
  for (Candidate& candidate : candidates) candidate.lower_bound = -kInfinity;
}

// Returns false if the query is zero and the metric a similarity, so that all rows tie.
bool Shortlister::search_segment(uint32_t source, const float* query,
                                 std::vector<Candidate>& candidates) {
  const SegmentView& segment = job_->segments[source];
  const Index& index = *segment.index;
  // An exception drops the walker, whose state is then in doubt.
  std::unique_ptr<Walker> walker = index.borrow_walker();
  std::copy_n(query, index.shape().dimension, walker->query());
  if (!index.rotation().apply(walker->query()) && job_->metric != VS_L2) return false;
  walker->start();

  // A walk must wade through the rows that are not eligible, which a scan skips.
  Goal goal(*this, segment);
  const uint64_t affordable = segment.eligible_count / kWalkCost;
  const double dilution = 1.0 * index.shape().row_count / segment.eligible_count;
  bool finished = false;
  if (index.graph().level_count() > 0 && dilution * kSeenPerPlace * width_ < affordable) {
    walker->descend(walker->enter([](uint32_t) { return true; }), 0);
    finished = walker->walk(0, goal, index.is_grouped(), affordable);
  }
  kept_.clear();
  for (const Estimate& estimate : walker->seen()) keep(estimate, goal);
  if (!finished) scan(segment, *walker, goal);

  for (const Estimate& estimate : kept_) {
    const float margin = job_->settings.epsilon * walker->estimator().deviation(estimate);
    candidates.push_back({estimate.row, source, estimate.distance, estimate.distance - margin});
  }
  index.give_back(std::move(walker));
  return true;
}

void Shortlister::keep(const Estimate& estimate, const Goal& goal) {
  if (!goal.is_hopeless(estimate) && goal.admits(estimate.row)) kept_.push_back(estimate);
}

void Shortlister::drop_hopeless(const Goal& goal) {
  std::erase_if(kept_, [&](const Estimate& estimate) { return goal.is_hopeless(estimate); });
}

// Estimates the eligible rows that the walker has not seen.
void Shortlister::scan(const SegmentView& segment, Walker& walker, Goal& goal) {
  const uint32_t row_count = segment.index->shape().row_count;
  size_t tidy_at = 2 * kept_.size() + 4096;
  uint32_t rows[128];
  Estimate estimates[128];
  size_t count = 0;
  for (uint32_t first = 0; first < row_count; first += 64) {
    uint64_t bits = ~walker.seen_word(first / 64);
    if (!segment.eligible.empty()) bits &= segment.eligible[first / 64];
    const bool last = row_count - first <= 64;
    if (last) bits &= ~uint64_t{0} >> (first + 64 - row_count);
    for (; bits != 0; bits &= bits - 1) rows[count++] = first + std::countr_zero(bits);
    if (count < 64 && !last) continue;

    walker.estimator().estimate({rows, count}, estimates);
    for (const Estimate& estimate : std::span(estimates, std::exchange(count, 0))) {
      goal.note(estimate);
      keep(estimate, goal);
    }
    if (kept_.size() < tidy_at && !last) continue;
    drop_hopeless(goal);
    tidy_at = 2 * kept_.size() + 4096;
  }
}

void Shortlister::take_smallest_ids(std::vector<Candidate>& candidates) const {
  const auto trim = [&] {
    if (candidates.size() <= k_) return;
    std::nth_element(candidates.begin(), candidates.begin() + k_, candidates.end(),
                     [&](const Candidate& left, const Candidate& right) {
                       return job_->segments[left.source].ids[left.row] <
                              job_->segments[right.source].ids[right.row];
                     });
    candidates.resize(k_);
  };
  for (uint32_t source = 0; source < job_->segments.size(); ++source) {
    const SegmentView& segment = job_->segments[source];
    for (uint32_t row = 0; row < segment.ids.size(); ++row) {
      if (is_admitted(*job_, segment, row)) candidates.push_back({row, source, 0, -kInfinity});
      if (candidates.size() > 2 * size_t{k_} + 1024) trim();
    }
  }
  trim();
}

}  // namespace vs
