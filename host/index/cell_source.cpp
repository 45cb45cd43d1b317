#include "index/cell_source.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numbers>

#include "base/prefetch.hpp"
#include "index/index.hpp"
#include "index/probing.hpp"

namespace vs {
namespace {

// The k-th estimate is the luckiest of many, and so lies below the k-th true distance.
constexpr float kLuckDeviations = 1.5F;

// Cells are chosen in rounds that double up to this size.
constexpr size_t kFirstRoundCells = 2, kLargestRoundCells = 32;
constexpr size_t kMostFetchedBytes = 2 * kMiB;
// The scan asks for memory this far ahead.
constexpr size_t kPrefetchedBytes = 4 * kKiB;

// With fewer eligible rows for each cell than this, finding their cells is cheaper than routing.
constexpr double kFewRowsPerCell = 0.125;

// Below this share of eligible rows, the router is told which cells have none.
constexpr double kNarrowShare = 0.25;
// A query whose matches all lie far away is harder than any that the build has tried.
constexpr float kDisplacedEffort = 1.5F;
constexpr uint32_t kFewInnerCells = 8;

uint32_t block_of(uint32_t code) { return code / kBlockRows; }

// Between vectors of length 1, the squared distance is 2 - 2 cos.
float as_scanned(vs_metric metric, float distance) {
  return metric == VS_COSINE ? 2 + 2 * distance : distance;
}

}  // namespace

void CellSource::start(const SearchJob& job, const CellIndex& any, const ShortlistSize& size,
                       const float* query, std::vector<Candidate>& candidates) {
  job_ = &job;
  deviations_ = size.oversampled > 0 ? 0 : job.settings.epsilon;
  luck_deviations_ = size.oversampled > 0 ? 0 : kLuckDeviations;
  extra_effort_ = extra_effort(job.settings.ef, size.k, job.metric);

  const Rotation& rotation = any.rotation();
  if (!rotated_ || rotated_->width != rotation.width()) rotated_.emplace(rotation.width());
  std::copy_n(query, rotation.dimension(), rotated_->query.data());
  rotation.apply(rotated_->query.data());
  rotated_->table.start(rotated_->query.data());

  uint64_t eligible_count = 0;
  for (const SegmentView& segment : job.segments) eligible_count += segment.eligible_count;
  const size_t best_count =
      std::min<uint64_t>(std::max(size.k, size.oversampled), eligible_count + 1);
  sign_bounds_.reset(best_count);
  refined_bounds_.reset(best_count);
  limit_ = as_scanned(job.metric, job.distance_limit());
  least_limit_ = as_scanned(job.metric, size.least_limit);
  candidates_ = &candidates;
  first_candidate_ = candidates.size();
  next_position_ = 0;
  is_probing_ = false;
  ready_ = rest_ = {};
}

bool CellSource::advance(std::vector<RowRef>& wanted) {
  do {
    if (!ready_.empty()) {
      scan(ready_);
      keep_survivors(ready_);
    }
    while (rest_.empty()) {
      if (!choose_cells()) return finish(), true;
      cut_into_pieces();
    }
  } while (find_codes(wanted));
  return false;
}

void CellSource::receive(uint64_t tag, const std::byte* block) {
  std::memcpy(&fetched_[tag], block, index_->format().block_bytes());
}

float CellSource::limit() const {
  if (limit_ == as_scanned(job_->metric, job_->distance_limit())) return kInfinity;
  return job_->metric == VS_COSINE ? limit_ / 2 - 1 : limit_;
}

void CellSource::finish() {
  std::vector<Candidate>& candidates = *candidates_;
  const auto has_chance = [&](const Candidate& found) { return !(found.lower_bound() > limit_); };
  candidates.resize(first_candidate_ +
                    move_to_front(std::span(candidates).subspan(first_candidate_), has_chance));
  if (job_->metric != VS_COSINE) return;
  for (Candidate& candidate : std::span(candidates).subspan(first_candidate_)) {
    candidate.estimate = candidate.estimate / 2 - 1;
    candidate.margin /= 2;
  }
}

// The next round of this segment, or the first of a later one. False if there is none.
bool CellSource::choose_cells() {
  cells_.clear();
  while (cells_.empty()) {
    if (is_probing_) {
      probe();
    } else if (next_position_ == job_->segments.size()) {
      return false;
    } else {
      segment_ = &job_->segments[next_position_++];
      index_ = segment_->index->cells();
      if (index_ != nullptr) start_segment();
    }
  }
  return true;
}

void CellSource::start_segment() {
  const Centroids& centroids = index_->centroids();
  const Probing& probing = index_->header().probing;
  const bool is_displaced = is_nearest_cell_filtered_out();
  const bool skips_cells = is_displaced || eligible_share() < kNarrowShare;
  router_.start(centroids, rotated_->table, probing.radius_weight,
                skips_cells ? &wanted_cells_ : nullptr);
  if (skips_cells &&
      static_cast<double>(segment_->eligible_count) < kFewRowsPerCell * centroids.cell_count()) {
    return choose_eligible_cells();
  }
  is_probing_ = true;
  effort_ = probing.effort + extra_effort_ + (is_displaced ? kDisplacedEffort : 0);
  round_cells_ = kFirstRoundCells;
  rows_before_ = inner_count_ = 0;
}

// As far as the bitmap can be used cell by cell.
double CellSource::eligible_share() const {
  if (!index_->is_in_storage_order()) return 1;
  return static_cast<double>(segment_->eligible_count) / index_->header().shape.row_count;
}

// Whether it has far fewer eligible rows than chance would leave it.
bool CellSource::is_nearest_cell_filtered_out() {
  constexpr double kFewDeleted = 0.95, kLeastTelling = 4;
  const CellHeader& header = index_->header();
  const double usual_count = static_cast<double>(segment_->eligible_count) / header.cell_count;
  if (eligible_share() > kFewDeleted || usual_count < kLeastTelling) return false;
  router_.start(index_->centroids(), rotated_->table, header.probing.radius_weight);
  const RowRange rows = index_->codes_of(router_.next().value().cell);
  uint32_t count = 0;
  for (uint32_t block = block_of(rows.begin); block <= block_of(rows.end - 1); ++block) {
    count += std::popcount(eligible_rows(block) & rows_in_block(block, rows));
  }
  return 4 * count < eligible_share() * rows.size();
}

void CellSource::choose_eligible_cells() {
  RowRange rest = {0, index_->header().shape.row_count};
  while (const std::optional<uint32_t> row = first_eligible(rest)) {
    const uint32_t cell = index_->cell_of(*row);
    cells_.push_back(router_.measure(cell));
    rest.begin = index_->codes_of(cell).end;
  }
}

// Until there are k candidates the limit is infinite, and so every cell is worth probing.
void CellSource::probe() {
  const Probing& probing = index_->header().probing;
  const bool is_limited = limit_ < kInfinity;
  while (cells_.size() < round_cells_) {
    const std::optional<RoutedCell> cell = router_.next();
    if (!cell || (is_limited && rows_before_ >= job_->settings.ef &&
                  effort_of(rows_before_, *cell, limit_, probing) > effort_)) {
      is_probing_ = false;
      return;
    }
    cells_.push_back(*cell);
    // Cells that lie within the limit have had their nearer rows filtered out. The neighbours then
    // lie in a shell, which crosses more cells than those of any query that the build has tried.
    if (!is_limited || cell->mean > limit_) {
      rows_before_ += index_->codes_of(cell->cell).size();
    } else {
      effort_ += 1 / static_cast<float>(kFewInnerCells + inner_count_++);
    }
  }
  round_cells_ = std::min(2 * round_cells_, kLargestRoundCells);
}

uint32_t CellSource::eligible_rows(uint32_t block) const {
  if (segment_->eligible.empty() || !index_->is_in_storage_order()) return UINT32_MAX;
  return static_cast<uint32_t>(segment_->eligible[block / 2] >> block % 2 * kBlockRows);
}

std::optional<uint32_t> CellSource::first_eligible(RowRange rows) const {
  for (uint32_t row = rows.begin; row < rows.end; row = (row | 63) + 1) {
    const uint64_t bits = segment_->eligible[row / 64] >> row % 64;
    if (bits == 0) continue;
    const uint32_t found = row + std::countr_zero(bits);
    return found < rows.end ? std::optional(found) : std::nullopt;
  }
  return std::nullopt;
}

void CellSource::cut_into_pieces() {
  size_t count = 0;
  for (uint32_t cell = 0; cell < cells_.size(); ++cell) {
    const RowRange codes = index_->codes_of(cells_[cell].cell);
    const uint32_t first = block_of(codes.begin), last = block_of(codes.end - 1);
    if (pieces_.size() <= count + last - first) pieces_.resize(2 * (count + last - first) + 256);
    for (uint32_t block = first; block <= last; ++block) {
      Piece& piece = pieces_[count];
      piece.block = block;
      piece.rows = eligible_rows(block) & rows_in_block(block, codes);
      piece.cell = cell;
      count += static_cast<size_t>(piece.rows != 0);
    }
  }
  rest_ = std::span(pieces_).first(count);
}

// Makes some more pieces ready. False if their codes have yet to be read.
bool CellSource::find_codes(std::vector<RowRef>& wanted) {
  const size_t block_bytes = index_->format().block_bytes();
  ready_ = rest_.first(std::clamp<size_t>(kMostFetchedBytes / block_bytes, 1, rest_.size()));
  rest_ = rest_.subspan(ready_.size());
  const RowFile* file = index_->block_file();
  if (file == nullptr) {
    for (Piece& piece : ready_) piece.codes = index_->blocks() + piece.block * block_bytes;
    return true;
  }
  fetched_.resize(std::max(fetched_.size(), ready_.size() * block_bytes));
  wanted.clear();
  for (size_t i = 0; i < ready_.size(); ++i) {
    ready_[i].codes = &fetched_[i * block_bytes];
    wanted.push_back({file, ready_[i].block, i * block_bytes});
  }
  return false;
}

void CellSource::scan(std::span<const Piece> pieces) {
  const CodeFormat& format = index_->format();
  const size_t ahead = 1 + kPrefetchedBytes / scanned_bytes(format.width());
  const bool asks_each_row = job_->filter != nullptr || !index_->is_in_storage_order();
  for (const Piece& piece : pieces.first(std::min(ahead, pieces.size()))) {
    prefetch(piece.codes, scanned_bytes(format.width()));
  }
  survivors_.clear();
  for (uint32_t i = 0; i < pieces.size();) {
    const uint32_t cell = pieces[i].cell;
    const CentroidView& view = cells_[cell].view;
    const BlockScanner scanner(format, rotated_->table, view, deviations_);
    for (; i < pieces.size() && pieces[i].cell == cell; ++i) {
      const Piece& piece = pieces[i];
      float bounds[kBlockRows];
      uint32_t rows =
          kernels_.scan(piece.codes, scanner.tables(), scanner.terms(), limit_ + view.rounding,
                        bounds, pieces[std::min(i + ahead, pieces.size() - 1)].codes);
      for (rows &= piece.rows; rows != 0; rows &= rows - 1) {
        const uint32_t row = std::countr_zero(rows);
        if (asks_each_row &&
            !is_admitted(*job_, *segment_, index_->row_of(piece.block * kBlockRows + row))) {
          continue;
        }
        const float scale = format.scale(piece.codes, row);
        const Estimate estimate = scanner.estimate(bounds[row], scale);
        survivors_.push_back({estimate, scale, i, row});
        offer(sign_bounds_, estimate, view);
      }
    }
  }
}

void CellSource::keep_survivors(std::span<const Piece> pieces) {
  const CodeFormat& format = index_->format();
  for (const Survivor& survivor : survivors_) {
    const Piece& piece = pieces[survivor.piece];
    const CentroidView& view = cells_[piece.cell].view;
    const auto margin_of = [&](const Estimate& estimate) {
      return deviations_ * estimate.deviation + view.rounding;
    };
    if (survivor.estimate.distance - margin_of(survivor.estimate) > limit_) continue;
    const bool is_wide = format.bits() > 1;
    const Estimate estimate = is_wide
                                  ? format.refine(piece.codes, survivor.row, rotated_->table, view)
                                  : tighten(survivor, view);
    if (is_wide) offer(refined_bounds_, estimate, view);
    candidates_->push_back({next_position_ - 1, estimate.distance, margin_of(estimate),
                            index_->row_of(piece.block * kBlockRows + survivor.row)});
  }
}

// The signs err only in the part of the query that is orthogonal to the residual, and a near row
// has a residual that points towards the query.
Estimate CellSource::tighten(const Survivor& survivor, const CentroidView& view) const {
  if (job_->metric == VS_IP) return survivor.estimate;
  const auto width = static_cast<float>(index_->format().width());
  const float length = survivor.scale * std::sqrt(2 / std::numbers::pi_v<float> * width);
  const float cosine =
      (view.distance + length * length - survivor.estimate.distance) / (2 * view.across * length);
  constexpr float kLeastShare = 0.3F;
  const float share = std::max(kLeastShare, 1 - cosine * cosine);
  return {survivor.estimate.distance, survivor.estimate.deviation * std::sqrt(share)};
}

void CellSource::offer(NthSmallest& bounds, const Estimate& estimate, const CentroidView& view) {
  bounds.offer(estimate.distance + luck_deviations_ * estimate.deviation + view.rounding);
  limit_ = std::min(limit_, std::max(bounds.value(), least_limit_));
}

}  // namespace vs
