// The manifest of a writer that commits time and again. Each commit appends an entry: the whole
// manifest, and the new segment if that is small. This takes one write and one sync, and changes
// no directory.
#pragma once

#include <cstdint>

#include "base/file.hpp"
#include "collection/manifest.hpp"

namespace vs::collection {

constexpr uint32_t kLogVersion = 3;

bool is_manifest_log(const File& file);
// The latest commit in a log. An entry that a crash has torn, or that is being written, is none.
Manifest read_manifest_log(File file);

class ManifestLog {
 public:
  // `file` is empty, open for reading and writing, and gets its first entry from `append`.
  explicit ManifestLog(File file) : file_(std::move(file)) {}

  const File& file() const { return file_; }
  // Whether it has grown to `times` what readers should usually have to go through.
  bool is_long(uint32_t times = 1) const;
  // Whether its path still leads to it, and nothing else has written there.
  bool is_unchanged() const;

  // The last entry must be synced. `added` is the one packed segment that is new, or null.
  void append(const Manifest& manifest, const SegmentRecord* added);

 private:
  File file_;
  uint64_t size_bytes_ = 0;
  uint32_t entry_count_ = 0;
  uint64_t id_ = 0;
};

}  // namespace vs::collection
