#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/function_ref.hpp"
#include "collection/format.hpp"

namespace vs::collection {

// Which rows of a segment are not deleted. Takes no memory while all are live, and copies share
// theirs until one erases a row. Deletions are stored as a list of rows while that is shorter than
// a bitmap.
class LiveRows {
 public:
  explicit LiveRows(uint32_t row_count) : row_count_(row_count) {}
  // `encoded` has passed is_valid.
  LiveRows(uint32_t row_count, uint32_t deleted_count, Bytes encoded);

  static size_t encoded_bytes(uint32_t row_count, uint32_t deleted_count);
  // `encoded` has the size that encoded_bytes gives.
  static bool is_valid(uint32_t row_count, uint32_t deleted_count, Bytes encoded);
  std::vector<std::byte> encode() const;

  uint32_t count() const { return row_count_ - deleted_count_; }
  uint32_t deleted_count() const { return deleted_count_; }
  bool contains(uint32_t row) const { return !words_ || (words_[row / 64] >> (row % 64) & 1) != 0; }
  // A set bit for each live row; empty if all are live.
  std::span<const uint64_t> words() const;
  // Ascending.
  std::vector<uint32_t> list() const;

  // Visits, ascending, the rows that are deleted here but live in `earlier`.
  void for_each_deleted_since(const LiveRows& earlier, FunctionRef<void(uint32_t row)> visit) const;

  // The row must be live.
  void erase(uint32_t row);

 private:
  uint32_t row_count_;
  uint32_t deleted_count_ = 0;
  std::shared_ptr<uint64_t[]> words_;
};

}  // namespace vs::collection
