#include "collection/manifest.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <climits>
#include <cstring>
#include <tuple>

#include "base/error.hpp"
#include "collection/live_rows.hpp"
#include "collection/manifest_log.hpp"
#include "index/shape.hpp"

namespace vs::collection {
namespace {

struct StoredHeader {
  Preamble preamble;
  uint64_t generation;
  int64_t highest_id;
  uint64_t next_segment;
  Schema schema;
  uint32_t segment_count;
};
static_assert(sizeof(StoredHeader) == 64);

struct StoredSegment {
  uint64_t number;
  uint64_t index_checksum;
  uint32_t row_count;
  uint32_t deleted_count;
};
static_assert(sizeof(StoredSegment) == 24);

// From version 2 on, sections follow the segments, by ascending kind. None is empty.
enum class SectionKind : uint32_t { kDeletionsFiles = 1, kFields = 2 };

struct StoredSection {
  SectionKind kind;
  uint32_t size_bytes;
};

struct StoredDeletionsFile {
  uint64_t segment;
  DeletionsIdentity file;
};
static_assert(sizeof(StoredDeletionsFile) == 32);

void append_bytes(std::vector<std::byte>& bytes, Bytes part) {
  bytes.resize(bytes.size() + part.size());
  std::ranges::copy_backward(part, bytes.end());
}

std::vector<std::byte> encode_sections(const Manifest& manifest) {
  std::vector<std::byte> bytes;
  const auto append_section = [&](SectionKind kind, Bytes content) {
    if (content.empty()) return;
    StoredSection section{kind, static_cast<uint32_t>(content.size())};
    append_bytes(bytes, bytes_of(section));
    append_bytes(bytes, content);
  };
  std::vector<StoredDeletionsFile> files;
  for (const SegmentRecord& record : manifest.segments) {
    if (record.deletions_file.number == 0) continue;
    files.push_back({record.identity.number, record.deletions_file});
  }
  append_section(SectionKind::kDeletionsFiles, std::as_bytes(std::span(files)));
  append_section(SectionKind::kFields, table::encode_fields(manifest.fields));
  return bytes;
}

// Hands out a manifest from front to back.
class Cursor {
 public:
  Cursor(Bytes bytes, std::string_view path) : bytes_(bytes), path_(path) {}

  Bytes take(size_t size_bytes) {
    start_ = end_;
    end_ += size_bytes;
    require(end_ <= bytes_.size(), "it is cut short");
    return bytes_.subspan(start_, size_bytes);
  }

  template <class T>
  T take() {
    T value{};
    std::ranges::copy(take(sizeof value), bytes_of(value).begin());
    return value;
  }

  // Blames what was taken last.
  void require(bool condition, std::string_view fault) const {
    if (!condition) fail_damaged(path_, start_, end_ - start_, fault);
  }

  size_t remaining_bytes() const { return bytes_.size() - end_; }

 private:
  Bytes bytes_;
  std::string_view path_;
  size_t start_ = 0;
  size_t end_ = 0;
};

SegmentRecord take_segment(Cursor& cursor, const Manifest& so_far) {
  const auto stored = cursor.take<StoredSegment>();
  const uint64_t previous = so_far.segments.empty() ? 0 : so_far.segments.back().identity.number;
  cursor.require(stored.number > previous && stored.number < so_far.next_segment,
                 "a segment's number is out of order");
  cursor.require(stored.row_count <= kMaxIndexRows && stored.deleted_count < stored.row_count,
                 "a segment's row counts are impossible");
  const Bytes deletions =
      cursor.take(LiveRows::encoded_bytes(stored.row_count, stored.deleted_count));
  cursor.require(LiveRows::is_valid(stored.row_count, stored.deleted_count, deletions),
                 "the deleted rows do not fit their segment");
  return {{stored.number, stored.index_checksum, stored.row_count},
          stored.deleted_count,
          {deletions.begin(), deletions.end()}};
}

void take_deletions_files(Cursor& cursor, uint32_t size_bytes, Manifest& manifest) {
  cursor.require(size_bytes % sizeof(StoredDeletionsFile) == 0, "a section's size is impossible");
  auto record = manifest.segments.begin();
  for (size_t i = 0; i < size_bytes / sizeof(StoredDeletionsFile); ++i, ++record) {
    const auto [segment, file] = cursor.take<StoredDeletionsFile>();
    while (record != manifest.segments.end() && record->identity.number != segment) ++record;
    cursor.require(record != manifest.segments.end() && file.number > segment &&
                       file.number < manifest.next_segment &&
                       file.deleted_count < record->live_count(),
                   "a deletions file does not fit its segment");
    record->deletions_file = file;
  }
}

void take_sections(Cursor& cursor, Manifest& manifest, std::string_view path) {
  SectionKind previous{};
  do {
    const auto [kind, size_bytes] = cursor.take<StoredSection>();
    cursor.require(kind > previous && size_bytes > 0, "a section is empty or out of order");
    previous = kind;
    switch (kind) {
      case SectionKind::kDeletionsFiles:
        take_deletions_files(cursor, size_bytes, manifest);
        break;
      case SectionKind::kFields:
        manifest.fields = table::decode_fields(cursor.take(size_bytes)).value_or(table::Fields());
        cursor.require(!manifest.fields.empty(), "the list of columns is impossible");
        break;
      default:
        fail(VS_TOO_NEW, path, ": has a section of kind ", static_cast<uint32_t>(kind),
             ", which this release does not know; upgrade vecstore");
    }
  } while (cursor.remaining_bytes() > 0);
}

}  // namespace

bool SegmentRecord::operator==(const SegmentRecord& other) const {
  return std::tie(identity, deleted_count, deletions, deletions_file) ==
         std::tie(other.identity, other.deleted_count, other.deletions, other.deletions_file);
}

bool Manifest::operator==(const Manifest& other) const {
  return std::tie(schema, generation, highest_id, next_segment, segments, fields) ==
         std::tie(other.schema, other.generation, other.highest_id, other.next_segment,
                  other.segments, other.fields);
}

bool Manifest::lists(const SegmentIdentity& identity) const {
  return std::ranges::find(segments, identity, &SegmentRecord::identity) != segments.end();
}

std::vector<uint64_t> Manifest::file_numbers() const {
  std::vector<uint64_t> numbers;
  for (const SegmentRecord& record : segments) {
    if (!record.packed) numbers.push_back(record.identity.number);
    if (record.deletions_file.number != 0) numbers.push_back(record.deletions_file.number);
  }
  return numbers;
}

uint32_t Manifest::version() const {
  if (is_log) return kLogVersion;
  return encode_sections(*this).empty() ? 1 : 2;
}

std::string manifest_path(std::string_view directory) { return cat(directory, "/manifest"); }

std::vector<std::byte> encode_manifest(const Manifest& manifest) {
  std::vector<std::byte> bytes;
  StoredHeader header{.generation = manifest.generation,
                      .highest_id = manifest.highest_id,
                      .next_segment = manifest.next_segment,
                      .schema = manifest.schema,
                      .segment_count = static_cast<uint32_t>(manifest.segments.size())};
  append_bytes(bytes, bytes_of(header));
  for (const auto& [identity, deleted_count, deletions, file, packed] : manifest.segments) {
    StoredSegment stored{identity.number, identity.index_checksum, identity.row_count,
                         deleted_count};
    append_bytes(bytes, bytes_of(stored));
    append_bytes(bytes, deletions);
  }
  const std::vector<std::byte> sections = encode_sections(manifest);
  append_bytes(bytes, sections);
  seal(bytes, FileKind::kManifest, sections.empty() ? 1 : 2);
  return bytes;
}

std::vector<std::byte> encode_checked_manifest(const Manifest& manifest, std::string_view path) {
  std::vector<std::byte> bytes = encode_manifest(manifest);
  decode_manifest(bytes, path);
  return bytes;
}

Manifest decode_manifest(Bytes bytes, std::string_view path) {
  const uint32_t version = check_seal(bytes, FileKind::kManifest, path);
  Cursor cursor(bytes, path);
  const auto header = cursor.take<StoredHeader>();
  cursor.require(version != kLogVersion, "a log holds another");
  cursor.require(header.schema.is_valid(), "the dimension, element type or metric is impossible");
  cursor.require(header.highest_id >= -1 && header.next_segment >= 1, "a counter is impossible");
  Manifest manifest{header.schema, header.generation, header.highest_id, header.next_segment};
  for (uint32_t i = 0; i < header.segment_count; ++i) {
    manifest.segments.push_back(take_segment(cursor, manifest));
  }
  if (version >= 2) take_sections(cursor, manifest, path);
  cursor.require(cursor.take(cursor.remaining_bytes()).empty(), "it goes on after its end");
  return manifest;
}

std::optional<Manifest> find_manifest(std::string_view directory) {
  File file;
  try {
    file = File::open(manifest_path(directory), O_RDONLY);
  } catch (const Error& error) {
    if (error.os_errno() == ENOENT || error.os_errno() == ENOTDIR) return std::nullopt;
    throw;
  }
  if (is_manifest_log(file)) return read_manifest_log(std::move(file));
  return decode_manifest(read_whole(file), file.path());
}

Manifest read_manifest(std::string_view directory) {
  if (std::optional<Manifest> manifest = find_manifest(directory)) return std::move(*manifest);
  const bool exists = access(std::string(directory).c_str(), F_OK) == 0;
  throw Error(
      VS_NOT_FOUND,
      cat(directory,
          exists ? ": is not a collection: it holds no manifest" : ": there is no such collection",
          "; name its directory, or import vectors to create one"),
      ENOENT);
}

std::string absolute_directory(std::string_view directory) {
  if (directory.empty()) fail(VS_BAD_ARGUMENT, "the collection's path is empty; name a directory");
  while (directory.size() > 1 && directory.ends_with('/')) directory.remove_suffix(1);
  if (directory.starts_with('/')) return std::string(directory);
  std::array<char, PATH_MAX> working{};
  if (getcwd(working.data(), working.size()) == nullptr) {
    fail_errno(errno, "find the working directory", directory);
  }
  return cat(working.data(), '/', directory);
}

}  // namespace vs::collection
