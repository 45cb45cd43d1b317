#include "index/graph/source.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "base/pages.hpp"
#include "index/index.hpp"

namespace vs::graph {
namespace {

// A walk is judged by this many best rows at least, since fewer would be too small a sample.
constexpr uint32_t kLeastBestCount = 40;
// It goes on while more than this share of them were found late, which is after this part of it.
constexpr float kLateShare = 0.03F;
constexpr float kLateFrom = 0.5F;
// Rows beyond the top k say nothing about it if they lie this many deviations behind.
constexpr float kUnrelatedDeviations = 8;
constexpr float kWidening = 1.6F;
constexpr uint32_t kLeastWidth = 24;

// The k-th estimate is the luckiest of many, and so lies below the k-th true distance.
constexpr float kLuckDeviations = 1.5F;

// For choosing between the two: a walk sees about this many rows for each place in its beam, and a
// row costs it this many times what it costs a scan.
constexpr uint64_t kSeenPerPlace = 10;
constexpr uint64_t kWalkCost = 4;

}  // namespace

void Source::configure(const SearchJob& job, const ShortlistSize& size) {
  const uint32_t k = size.k, oversampled = size.oversampled;
  job_ = &job;
  k_ = k;
  eligible_count_ = fixed_width_ = 0;
  const SearchSettings& settings = job.settings;
  for (const SegmentView& segment : job.segments) {
    if (segment.index->graph() != nullptr) eligible_count_ += segment.eligible_count;
  }
  const auto at_most_all = [&](uint32_t count) {
    return static_cast<uint32_t>(std::min<uint64_t>(count, eligible_count_ + 1));
  };
  if (settings.ef > 0 || oversampled > 0) {
    fixed_width_ = at_most_all(std::max({k, settings.ef, oversampled}));
  }
  best_count_ = at_most_all(oversampled > 0 ? oversampled : std::max(k, kLeastBestCount));
  keep_deviations_ = oversampled > 0 ? 0 : settings.epsilon + kLuckDeviations;
}

void Source::find(const SearchJob& job, const ShortlistSize& size, const float* query,
                  std::vector<Candidate>& candidates) {
  configure(job, size);
  best_.reset(best_count_);
  top_.reset(k_ < best_count_ ? k_ : 0);
  for (uint32_t position = 0; position < job_->segments.size(); ++position) {
    if (job_->segments[position].index->graph() != nullptr) {
      search_segment(position, query, candidates);
    }
  }
}

void Source::search_segment(uint32_t position, const float* query,
                            std::vector<Candidate>& candidates) {
  const SegmentView& segment = job_->segments[position];
  const Index& index = *segment.index->graph();
  // An exception drops the walker, whose state is then in doubt.
  std::unique_ptr<Walker> walker = index.borrow_walker();
  std::copy_n(query, index.shape().dimension, walker->query());
  index.rotation().apply(walker->query());
  walker->start();

  kept_.clear();
  if (!walk(segment, *walker)) scan(segment, *walker);
  for (const auto& [estimate, order] : kept_) {
    const float margin = job_->settings.epsilon * walker->estimator().deviation(estimate);
    candidates.push_back({position, estimate.distance, margin, estimate.row});
  }
  index.give_back(std::move(walker));
}

// Returns false, at once or on the way, if a scan would be cheaper. A walk must wade through the
// rows that are not eligible, which a scan skips; and some data has no shape to guide it.
bool Source::walk(const SegmentView& segment, Walker& walker) {
  const Index& index = *segment.index->graph();
  const auto eligible_count = static_cast<double>(segment.eligible_count);
  const double fair_share = best_count_ * eligible_count / static_cast<double>(eligible_count_);
  WalkOptions options = {.width = fixed_width_
                                      ? fixed_width_
                                      : std::max(static_cast<uint32_t>(fair_share), kLeastWidth),
                         .adjacent = index.is_grouped(),
                         .most_seen = segment.eligible_count / kWalkCost};
  const double dilution = index.shape().row_count / eligible_count;
  if (index.graph().level_count() == 0 ||
      dilution * kSeenPerPlace * options.width > static_cast<double>(options.most_seen)) {
    return false;
  }

  walker.descend();
  const auto counts = [&](uint32_t row) {
    return !index.codes().is_duplicate(row) && is_admitted(*job_, segment, row);
  };
  for (size_t considered = 0;;) {
    options.followed = walker.walk(options, counts);
    // A full beam holds enough rows to show that nothing behind it is among the best.
    const float ceiling = options.width >= best_count_ ? options.followed : kInfinity;
    consider(segment, walker.seen().subspan(considered), considered, ceiling);
    drop_hopeless();
    considered = walker.seen().size();
    // A beam that is not full has run out of links.
    if (considered > options.most_seen || !(options.followed < kInfinity)) return false;
    if (fixed_width_ > 0) return true;
    if (options.followed >= best_.value() && !is_still_finding(walker)) return true;
    options.width = static_cast<uint32_t>(kWidening * static_cast<float>(options.width));
  }
}

// What a walk has found lately foretells what it would find by going on.
bool Source::is_still_finding(const Walker& walker) const {
  const std::span<const uint32_t> steps = walker.steps();
  if (steps.empty()) return true;
  const uint32_t late_from =
      steps[static_cast<size_t>(kLateFrom * static_cast<float>(steps.size()))];
  const float kth = k_ < best_count_ ? top_.value() : best_.value();
  const auto late_count = std::count_if(kept_.begin(), kept_.end(), [&](const Kept& kept) {
    const Estimate& found = kept.estimate;
    return kept.order >= late_from && found.distance <= best_.value() &&
           found.distance - kUnrelatedDeviations * found.deviation <= kth;
  });
  return static_cast<float>(late_count) > kLateShare * static_cast<float>(best_count_);
}

// Estimates the eligible rows that the walker has not seen.
void Source::scan(const SegmentView& segment, Walker& walker) {
  const uint32_t row_count = segment.index->graph()->shape().row_count;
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
    consider(segment, {estimates, std::exchange(count, 0)}, 0, kInfinity);
    if (kept_.size() < tidy_at && !last) continue;
    drop_hopeless();
    tidy_at = 2 * kept_.size() + 4096;
  }
}

void Source::consider(const SegmentView& segment, std::span<const Estimate> estimates,
                      size_t first_order, float ceiling) {
  // Most rows drop out here, where no branch has to guess which.
  constexpr size_t kBlockRows = 256;
  uint32_t hopeful[kBlockRows];
  for (size_t first = 0; first < estimates.size(); first += kBlockRows) {
    const float limit = std::min(ceiling, best_.value());
    uint32_t* end = hopeful;
    for (size_t i = first; i < std::min(first + kBlockRows, estimates.size()); ++i) {
      *end = static_cast<uint32_t>(i);
      end += is_hopeless(estimates[i], limit) ? 0 : 1;
    }
    for (const uint32_t i : std::span(hopeful, end)) {
      const Estimate& estimate = estimates[i];
      if (!is_admitted(*job_, segment, estimate.row)) continue;
      const bool is_duplicate = segment.index->graph()->codes().is_duplicate(estimate.row);
      kept_.push_back({estimate, is_duplicate ? 0 : static_cast<uint32_t>(first_order + i)});
      if (is_duplicate || estimate.distance > limit) continue;
      best_.offer(estimate.distance);
      top_.offer(estimate.distance);
    }
  }
}

bool Source::is_hopeless(const Estimate& estimate, float limit) const {
  return estimate.distance - keep_deviations_ * estimate.deviation > limit;
}

void Source::drop_hopeless() {
  std::erase_if(kept_, [&](const Kept& kept) { return is_hopeless(kept.estimate, best_.value()); });
}

}  // namespace vs::graph
