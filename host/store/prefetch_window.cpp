#include "store/prefetch_window.hpp"

#include <algorithm>
#include <cstring>

namespace vs {

size_t PrefetchWindow::add(const std::shared_ptr<RowFile>& file, std::span<const int64_t> rows) {
  ++calls_;
  missing_.clear();
  for (size_t position = 0; position < rows.size(); ++position) {
    const auto row = static_cast<uint64_t>(rows[position]);
    if (const auto extent = find(*file, row); extent != extents_.end()) {
      extent->unclaimed.set(row - extent->first_row);
      extent->call = calls_;
      extent->born = rows_read_;
      extent->passed_over = false;
    } else {
      missing_.push_back({file.get(), row, position});
    }
  }

  const ReadSettings& settings = file->host().settings().read;
  if (settings.coalesce) sort_by_place(missing_);
  spans_.clear();
  for (std::span<const RowRef> rest = missing_; !rest.empty();) {
    const std::span<const RowRef> span = rest.first(plan_span(rest, settings, kExtentRows));
    spans_.emplace_back(std::ranges::min(span, {}, &RowRef::tag).tag, span);
    rest = rest.subspan(span.size());
  }
  // In the order of the list, so that what finds no room is its end.
  std::ranges::sort(spans_, {}, [](const auto& entry) { return entry.first; });

  size_t started = rows.size();
  for (const auto& [position, span] : spans_) {
    if (start(file, span) || (drop_stale() && start(file, span))) continue;
    started = position;
    break;
  }
  pipeline_.submit();
  file->host().counters().vectors_prefetched += started;
  return started;
}

bool PrefetchWindow::start(const std::shared_ptr<RowFile>& file, std::span<const RowRef> span) {
  const uint64_t first_row = span.front().row;
  const uint64_t row_count = span.back().row - first_row + 1;
  const std::optional<Ticket> ticket = pipeline_.stage(file->bytes_of(first_row, row_count));
  if (!ticket) return false;
  extents_.push_back({file, first_row, row_count, calls_, rows_read_, false, *ticket, {}});
  for (const RowRef& ref : span) extents_.back().unclaimed.set(ref.row - first_row);
  return true;
}

// A caller need not read what it has prefetched. It has moved on if it has passed a row over, or
// read far more since than the window holds.
bool PrefetchWindow::drop_stale() {
  uint64_t unclaimed_rows = 0;
  for (const Extent& extent : extents_) unclaimed_rows += extent.unclaimed.count();
  const auto is_stale = [&](const Extent& extent) {
    return extent.passed_over || rows_read_ - extent.born > 4 * unclaimed_rows;
  };
  for (const Extent& extent : extents_) {
    if (!is_stale(extent)) continue;
    pipeline_.await(extent.ticket);
    pipeline_.release(extent.ticket);
  }
  return std::erase_if(extents_, is_stale) > 0;
}

std::vector<PrefetchWindow::Extent>::iterator PrefetchWindow::find(const RowFile& file,
                                                                   uint64_t row) {
  return std::ranges::find_if(extents_, [&](const Extent& extent) {
    return row - extent.first_row < extent.row_count && extent.file.get() == &file;
  });
}

void PrefetchWindow::claim(const RowFile& file, uint64_t row, std::byte* target) {
  const auto extent = find(file, row);
  for (Extent& older : std::span(extents_.begin(), extent)) {
    older.passed_over |= older.file == extent->file && older.call < extent->call;
  }
  pipeline_.await(extent->ticket);
  const uint64_t index = row - extent->first_row;
  const std::byte* data = pipeline_.data(extent->ticket) + index * file.layout().stride_bytes;
  file.verify(row, data);
  std::memcpy(target, data, file.layout().row_bytes());
  if (extent->unclaimed.reset(index).none()) {
    pipeline_.release(extent->ticket);
    extents_.erase(extent);
  }
  file.host().counters().vectors_read += 1;
}

uint64_t PrefetchWindow::count_absent(const RowFile& file, uint64_t first_row,
                                      uint64_t count) const {
  for (const Extent& extent : extents_) {
    if (count == 0) break;
    if (extent.file.get() == &file && extent.first_row + extent.row_count > first_row) {
      count = std::min(count, std::max(extent.first_row, first_row) - first_row);
    }
  }
  return count;
}

}  // namespace vs
