#pragma once

#include <bitset>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "backend/pipeline.hpp"
#include "store/row_file.hpp"
#include "store/spans.hpp"

namespace vs {

// The rows that a reader has prefetched and not yet claimed.
class PrefetchWindow {
 public:
  // The pipeline must outlive the window.
  explicit PrefetchWindow(Pipeline& pipeline) : pipeline_(pipeline) {}

  // Returns how many of `rows`, from the front, are now on their way.
  size_t add(const std::shared_ptr<RowFile>& file, std::span<const int64_t> rows);
  // Copies a row that is here, and forgets it.
  void claim(const RowFile& file, uint64_t row, std::byte* target);
  // How many of `count` rows from `first_row` on come before the first that is here.
  uint64_t count_absent(const RowFile& file, uint64_t first_row, uint64_t count) const;
  // Tells it of rows read, from here or not. That is how unclaimed rows grow old.
  void note_read(uint64_t count) { rows_read_ += count; }
  // After the pipeline has been cleared.
  void forget_all() { extents_.clear(); }

 private:
  static constexpr size_t kExtentRows = 256;

  // One request.
  struct Extent {
    std::shared_ptr<RowFile> file;
    uint64_t first_row;
    uint64_t row_count;
    uint64_t call;     // the last that asked for it
    uint64_t born;     // rows_read_ at that time
    bool passed_over;  // since then, a row of its file from a later call has been claimed
    Ticket ticket;
    std::bitset<kExtentRows> unclaimed;
  };

  std::vector<Extent>::iterator find(const RowFile& file, uint64_t row);
  bool start(const std::shared_ptr<RowFile>& file, std::span<const RowRef> span);
  bool drop_stale();

  Pipeline& pipeline_;
  std::vector<Extent> extents_;  // oldest first
  uint64_t calls_ = 0;
  uint64_t rows_read_ = 0;
  std::vector<RowRef> missing_;  // scratch of add(); each tag is a position in its list
  std::vector<std::pair<uint64_t, std::span<const RowRef>>> spans_;  // the same, by first position
};

}  // namespace vs
