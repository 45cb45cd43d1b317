#include "search/walker.hpp"

#include "base/pages.hpp"

namespace vs {
namespace {

constexpr uint32_t kSeedCells = 4;

}  // namespace

Walker::Walker(const Index& index, vs_metric metric)
    : index_(&index),
      query_(index.codes().width),
      estimator_(index.codes(), metric),
      router_(index.centroids(), metric),
      seen_bits_(divide_up(index.codes().count, 64)) {}

void Walker::start() {
  for (const Estimate& estimate : seen()) seen_bits_[estimate.row / 64] = 0;
  seen_count_ = 0;
  steps_.clear();
  estimator_.start(query_.data());
}

void Walker::visit(std::span<const uint32_t> rows) {
  if (fresh_.size() < rows.size()) fresh_.resize(rows.size());
  if (seen_.size() < seen_count_ + rows.size()) seen_.resize(2 * (seen_count_ + rows.size()));

  // Without a branch, since whether a row is new cannot be predicted.
  uint32_t* fresh = fresh_.data();
  uint64_t* seen_bits = seen_bits_.data();
  size_t count = 0;
  for (const uint32_t row : rows) {
    const uint64_t word = seen_bits[row / 64];
    fresh[count] = row;
    count += ~word >> row % 64 & 1;
    seen_bits[row / 64] = word | uint64_t{1} << row % 64;
  }
  for (size_t i = 0; i < count; ++i) index_->codes().prefetch(fresh[i]);
  estimator_.estimate({fresh, count}, seen_.data() + seen_count_);
  seen_count_ += count;
}

void Walker::follow_links(uint32_t row, uint32_t level, bool adjacent) {
  const uint32_t row_count = index_->codes().count;
  const uint32_t* links = index_->graph().links(row, level);
  const uint32_t degree = index_->graph().degree(level);

  // An empty place stands for the row itself, which has been seen.
  uint32_t rows[kMaxDegree + 2];
  size_t count = 0;
  for (; count < degree; ++count) rows[count] = links[count] < row_count ? links[count] : row;
  if (adjacent && row > 0) rows[count++] = row - 1;
  if (adjacent && row + 1 < row_count) rows[count++] = row + 1;
  steps_.push_back(static_cast<uint32_t>(seen_count_));
  visit({rows, count});
}

uint32_t Walker::enter(FunctionRef<bool(uint32_t row)> is_linked) {
  uint32_t top = 0;
  seeds_.clear();
  const auto sample = [&](RowRange rows) {
    const uint32_t level = Graph::level_with(kSeedsPerCell, rows.end - rows.begin);
    const uint32_t spacing = Graph::spacing(level);
    top = std::max(top, level);
    for (uint64_t row = round_up(rows.begin, spacing); row < rows.end; row += spacing) {
      if (is_linked(static_cast<uint32_t>(row))) seeds_.push_back(static_cast<uint32_t>(row));
    }
  };
  if (index_->is_grouped()) {
    for (const Ranked cell : router_.nearest(query(), kSeedCells, 2 * kSeedCells)) {
      sample(index_->rows_of(cell.row()));
    }
  } else {
    sample({0, index_->codes().count});
  }
  if (seeds_.empty()) seeds_.push_back(0);
  visit(seeds_);
  return std::min(top, index_->graph().level_count() - 1);
}

}  // namespace vs
