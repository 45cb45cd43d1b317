#include "collection/selection.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "collection/snapshot.hpp"

namespace vs::collection {
namespace {

std::vector<Selection::Part> live_parts(const Snapshot& snapshot) {
  std::vector<Selection::Part> parts;
  parts.reserve(snapshot.segments().size());
  for (const LiveSegment& part : snapshot.segments()) parts.push_back({nullptr, part.live.count()});
  return parts;
}

}  // namespace

Selection::Selection(const Snapshot& snapshot) : Selection(snapshot, live_parts(snapshot)) {}

Selection::Selection(const Snapshot& snapshot, std::vector<Part> parts) : snapshot_(&snapshot) {
  std::vector<SegmentView> views;
  views.reserve(parts.size());
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].count == 0) continue;
    SegmentView& view = views.emplace_back(snapshot.views()[i]);
    if (parts[i].count == view.eligible_count) continue;
    view.eligible = parts[i].rows->words();
    view.eligible_count = parts[i].count;
  }
  std::ranges::stable_sort(views, std::greater(), &SegmentView::eligible_count);
  contents_ = std::make_shared<Contents>(Contents{std::move(parts), std::move(views)});
}

uint64_t Selection::count() const {
  uint64_t total = 0;
  for (const Part& part : parts()) total += part.count;
  return total;
}

void Selection::list_ids(std::span<int64_t> ids) const {
  size_t stored = 0;
  for (size_t i = 0; i < parts().size() && stored < ids.size(); ++i) {
    if (parts()[i].count == 0) continue;
    copy_rows(i).for_each([&](uint32_t row) {
      if (stored < ids.size()) ids[stored++] = snapshot_->views()[i].ids[row];
    });
  }
}

table::RowSet Selection::copy_rows(size_t segment) const {
  if (parts()[segment].rows != nullptr) return *parts()[segment].rows;
  return snapshot_->segments()[segment].rows();
}

void Selection::keep(const table::Condition& condition) {
  std::vector<Part> parts = contents_->parts;
  for (size_t i = 0; i < parts.size(); ++i) {
    if (parts[i].count == 0) continue;
    const Segment& segment = *snapshot_->segments()[i].segment;
    table::RowSet rows = copy_rows(i);
    table::narrow(rows, condition, segment.columns(), segment.tables().ids);
    parts[i].count = rows.count();
    parts[i].rows = std::make_shared<const table::RowSet>(std::move(rows));
  }
  *this = Selection(*snapshot_, std::move(parts));
}

void Selection::keep(std::span<const int64_t> ids) {
  std::vector<Part> parts = contents_->parts;
  std::vector<std::shared_ptr<table::RowSet>> kept(parts.size());
  std::vector<uint32_t> counts(parts.size());
  for (const int64_t id : ids) {
    const std::optional<Snapshot::Place> place = snapshot_->find(id);
    if (!place || !parts[place->segment].contains(place->row)) continue;
    auto& rows = kept[place->segment];
    if (rows == nullptr) {
      const size_t row_count = snapshot_->views()[place->segment].ids.size();
      rows = std::make_shared<table::RowSet>(table::RowSet::none(row_count));
    }
    counts[place->segment] += rows->contains(place->row) ? 0 : 1;
    rows->insert(place->row);
  }
  for (size_t i = 0; i < parts.size(); ++i) parts[i] = {kept[i], counts[i]};
  *this = Selection(*snapshot_, std::move(parts));
}

void Selection::drop(std::span<const int64_t> ids) {
  if (ids.empty()) return;
  std::vector<Part> parts = contents_->parts;
  std::vector<std::shared_ptr<table::RowSet>> copies(parts.size());
  for (const int64_t id : ids) {
    const std::optional<Snapshot::Place> place = snapshot_->find(id);
    if (!place || !parts[place->segment].contains(place->row)) continue;
    auto& rows = copies[place->segment];
    if (rows == nullptr) {
      parts[place->segment].rows = rows =
          std::make_shared<table::RowSet>(copy_rows(place->segment));
    }
    rows->erase(place->row);
    --parts[place->segment].count;
  }
  *this = Selection(*snapshot_, std::move(parts));
}

}  // namespace vs::collection
