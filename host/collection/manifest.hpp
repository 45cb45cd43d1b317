// The manifest: one small file that is the commit.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "collection/format.hpp"
#include "collection/packed_segment.hpp"
#include "table/fields.hpp"

namespace vs::collection {

// Which segment is meant. Its index file in turn vouches for the other two.
struct SegmentIdentity {
  uint64_t number = 0;
  uint64_t index_checksum = 0;  // from the preamble of the index file
  uint32_t row_count = 0;

  bool operator==(const SegmentIdentity&) const = default;
};

// Which deletions file is meant. Its number comes from the same sequence as those of segments.
struct DeletionsIdentity {
  uint64_t number = 0;  // 0 if there is none
  uint64_t checksum = 0;
  uint64_t deleted_count = 0;

  bool operator==(const DeletionsIdentity&) const = default;
};

struct SegmentRecord {
  SegmentIdentity identity;
  // The deleted rows that are not in the deletions file.
  uint32_t deleted_count = 0;
  std::vector<std::byte> deletions;  // see LiveRows
  DeletionsIdentity deletions_file;
  std::optional<PackedSegment> packed;  // only in a log

  uint32_t live_count() const {
    return identity.row_count - deleted_count - deletions_file.deleted_count;
  }
  // Whether packed or not.
  bool operator==(const SegmentRecord& other) const;
};

struct Manifest {
  Schema schema;
  uint64_t generation = 0;
  int64_t highest_id = -1;
  uint64_t next_segment = 1;
  std::vector<SegmentRecord> segments;  // by ascending number
  table::Fields fields;                 // of every row that was ever added
  bool is_log = false;                  // whether it is stored as a ManifestLog

  bool lists(const SegmentIdentity& identity) const;
  // The numbers of the files that this commit needs.
  std::vector<uint64_t> file_numbers() const;
  // That of its file.
  uint32_t version() const;
  // Whether it is the same commit, in a log or not.
  bool operator==(const Manifest& other) const;
};

std::string manifest_path(std::string_view directory);

// In the lowest version that can hold it.
std::vector<std::byte> encode_manifest(const Manifest& manifest);
// Also decodes it, since a fault of ours must not cost the last good manifest.
std::vector<std::byte> encode_checked_manifest(const Manifest& manifest, std::string_view path);
Manifest decode_manifest(Bytes bytes, std::string_view path);

// Nothing if the directory or its manifest does not exist.
std::optional<Manifest> find_manifest(std::string_view directory);
// As find_manifest, but then throws VS_NOT_FOUND.
Manifest read_manifest(std::string_view directory);

// `directory` in a form that a later chdir does not affect.
std::string absolute_directory(std::string_view directory);

}  // namespace vs::collection
