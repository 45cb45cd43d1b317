#pragma once

#include <vecstore/vecstore.h>

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/element.hpp"
#include "base/file.hpp"
#include "store/host.hpp"

namespace vs {

// Where the rows of a file lie.
struct RowLayout {
  vs_dtype dtype = VS_F32;
  uint32_t dimension = 0;
  uint64_t row_count = 0;
  uint64_t offset_bytes = 0;
  uint64_t stride_bytes = 0;

  uint32_t row_bytes() const { return dimension * dtype_bytes(dtype); }
};

enum class FileRole {
  kForeign,  // may change under us, so `auto` never maps it
  kSegment,  // a collection's own immutable file
  kScratch,  // a writer's spool: read once or twice, and no claim on the memory budget
};

struct RowFileOptions {
  FileRole role = FileRole::kForeign;
  // The row_checksum of each row, checked whenever it is read; or empty. Must outlive the file.
  std::span<const uint32_t> row_checksums;
  // The size of the data set that the file is part of, so that `auto` treats all parts alike.
  uint64_t data_set_bytes = 0;
};

// The rows of an open file, and the backend that serves them. Safe to share between threads.
class RowFile {
 public:
  // Chooses a backend. `file` is open for reading, and may already be unlinked.
  static std::shared_ptr<RowFile> open(std::shared_ptr<Host> host, File file,
                                       const RowLayout& layout, const RowFileOptions& options);

  const RowLayout& layout() const;
  const std::string& path() const;
  // Lives as long as the host.
  const char* backend_name() const;
  vs_direct direct() const;

  // Drops the file from the page cache, and returns how many bytes stayed.
  uint64_t evict() const;
};

}  // namespace vs
