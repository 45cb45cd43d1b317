// A small segment that has no files of its own yet. What they would hold lies back to back in
// another file: the manifest's log, or for its writer one in memory.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "base/file.hpp"
#include "collection/format.hpp"

namespace vs::collection {

struct PackedSegment {
  // In the order in which they lie. The rows lack their header.
  static constexpr std::array kKinds = {FileKind::kRows, FileKind::kIndex, FileKind::kPayloads,
                                        FileKind::kColumns};
  using Sizes = std::array<uint64_t, kKinds.size()>;  // 0 for a file that the segment lacks

  std::shared_ptr<const File> file;
  uint64_t offset_bytes = 0;
  Sizes sizes{};

  // Copies a segment's files, which are named by `paths`, into one in memory.
  static PackedSegment pack(const SegmentPaths& paths, std::span<const File> files);

  uint64_t size_bytes() const;
  // The part that stands for this file.
  File open(const SegmentPaths& paths, FileKind kind) const;
  // Makes the segment's own files, and returns them, not yet synced.
  std::vector<File> unpack(const SegmentPaths& paths, const Schema& schema,
                           CreateFile create) const;
};

}  // namespace vs::collection
