// Files that a command writes. They appear whole or not at all.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/file.hpp"
#include "layout/layout.hpp"

namespace vs::cli {

// Throws UsageError if an output is another output or an input, under any name, or lies in an input
// that is a directory. Empty paths are passed over.
void check_outputs(const std::vector<std::string>& outputs, const std::vector<std::string>& inputs);

// Refuses a name that promises another format.
void require_npy_name(const std::string& path);

// Written beside its place, and renamed over what is there by commit. A device or a pipe is written
// directly.
class OutputFile {
 public:
  explicit OutputFile(const std::string& path);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const File& file() const { return file_; }
  // Where the file lies until it is committed; empty for a device or a pipe.
  const std::string& temporary_path() const { return temporary_path_; }
  void write(std::string_view bytes);
  // Where several files belong together, flush them all before the first commit.
  void flush();
  void commit();

 private:
  std::string final_path_;  // with links followed
  std::string temporary_path_;
  File file_;
};

// A .npy file, written row by row.
class NpyWriter {
 public:
  // Without `columns` the array has one axis. A pipe needs the right `expected_rows`, since its
  // header cannot be written again.
  NpyWriter(const std::string& path, NumberType number, std::optional<uint64_t> columns,
            uint64_t expected_rows = 0);

  void append(std::span<const std::byte> rows);
  void flush();
  void commit();

 private:
  void correct_header();
  std::string header(uint64_t rows) const;

  OutputFile output_;
  NumberType number_;
  std::optional<uint64_t> columns_;
  uint64_t rows_in_header_;
  uint64_t data_bytes_ = 0;
};

constexpr NumberType kInt64{NumberType::kSigned, 8};
constexpr NumberType kFloat32{NumberType::kFloat, 4};

}  // namespace vs::cli
