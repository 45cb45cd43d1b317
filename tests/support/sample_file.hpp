// Files of random rows, and what plain pread says they hold.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vecstore/vecstore.hpp>
#include <vector>

namespace vs::test {

using Bytes = std::vector<std::byte>;
using RowList = std::vector<int64_t>;

class SampleFile {
 public:
  // Writes and syncs the file. No two files or places hold the same bytes.
  SampleFile(std::string path, int64_t row_count,
             vecstore::FileOptions layout = {.dimension = 1024});

  const std::string& path() const { return path_; }
  int64_t row_count() const { return layout_.row_count; }
  size_t row_bytes() const;
  vecstore::File open(const vecstore::Host& host) const { return {host, path_, layout_}; }

  // The rows back to back, by plain pread.
  Bytes expected(std::span<const int64_t> rows) const;
  Bytes expected(int64_t first_row, size_t count) const;
  // Any order, with repeats.
  RowList random_rows(size_t count, uint64_t seed) const;

  // Each of these compares with pread, and returns whether all was right.
  bool reads_right(const vecstore::File& file, std::span<const int64_t> rows) const;
  bool reads_right(const vecstore::File& file, uint64_t seed = 1) const;
  bool reads_right(vecstore::Reader& reader, const vecstore::File& file, int64_t first_row,
                   size_t count = 1) const;
  bool scans_right(const vecstore::File& file, int64_t first_row, size_t count) const;

 private:
  std::string path_;
  vecstore::FileOptions layout_;
};

// 0, step, 2 * step and so on.
RowList every(int64_t step, size_t count);

}  // namespace vs::test
