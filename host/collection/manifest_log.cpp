#include "collection/manifest_log.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "base/checksum.hpp"
#include "base/pages.hpp"
#include "config/settings.hpp"

namespace vs::collection {
namespace {

// So no write touches a sector that holds an earlier commit.
constexpr uint64_t kEntryAlignment = 4096;
constexpr uint64_t kUsualLogBytes = 4 * kMiB;
constexpr uint32_t kUsualLogEntries = 128;

// The segment follows, then the manifest, then zeros.
struct EntryHeader {
  Preamble preamble;
  // The checksum in the first entry's preamble, where this is 0. After a crash, a file system may
  // show blocks of an older log.
  uint64_t log_id;
  uint64_t body_checksum;
  uint64_t manifest_bytes;
  uint64_t segment_number;  // 0 if there is none
  PackedSegment::Sizes segment_sizes;
  std::array<uint64_t, 5> zeros;
};
static_assert(sizeof(EntryHeader) == 128);

struct Entry {
  uint64_t offset_bytes;
  EntryHeader header;

  uint64_t body_offset_bytes() const { return offset_bytes + sizeof header; }
  uint64_t segment_bytes() const {
    return PackedSegment{.sizes = header.segment_sizes}.size_bytes();
  }
  uint64_t end_bytes() const {
    return round_up(body_offset_bytes() + segment_bytes() + header.manifest_bytes, kEntryAlignment);
  }
};

class LogReader {
 public:
  explicit LogReader(File file)
      : file_(std::make_shared<const File>(std::move(file))),
        size_bytes_(file_->size_bytes()),
        id_(read_header<EntryHeader>(*file_, FileKind::kManifest).preamble.checksum) {}

  Manifest read() const {
    std::vector<Entry> entries = list_entries();
    std::optional<std::vector<std::byte>> body;
    if (!entries.empty()) body = read_body(entries.back());
    // Only the last can be torn, and the first was synced before the file got its name.
    if (!body && entries.size() > 1 && entries.back().end_bytes() == size_bytes_) {
      entries.pop_back();
      body = read_body(entries.back());
    }
    if (!body) fail_entry(entries.empty() ? 0 : entries.back().offset_bytes);

    const Entry& last = entries.back();
    Manifest manifest = decode_manifest(
        Bytes(*body).subspan(last.segment_bytes(), last.header.manifest_bytes), file_->path());
    manifest.is_log = true;
    for (const Entry& entry : entries) {
      for (SegmentRecord& record : manifest.segments) {
        if (record.identity.number != entry.header.segment_number) continue;
        record.packed = {file_, entry.body_offset_bytes(), entry.header.segment_sizes};
      }
    }
    return manifest;
  }

 private:
  std::vector<Entry> list_entries() const {
    std::vector<Entry> entries;
    uint64_t end_bytes = 0;
    while (const std::optional<Entry> entry = entry_at(end_bytes)) {
      end_bytes = entries.emplace_back(*entry).end_bytes();
    }
    for (uint64_t at = end_bytes + kEntryAlignment; at < size_bytes_; at += kEntryAlignment) {
      if (entry_at(at)) fail_entry(end_bytes);
    }
    return entries;
  }

  // Nothing unless an entry of this log starts here, and ends within the file.
  std::optional<Entry> entry_at(uint64_t offset_bytes) const {
    Entry entry{offset_bytes};
    if (entry.body_offset_bytes() > size_bytes_) return std::nullopt;
    EntryHeader& header = entry.header;
    file_->read_at(offset_bytes, bytes_of(header));
    EntryHeader sealed = header;
    seal(bytes_of(sealed), FileKind::kManifest, kLogVersion);
    const bool is_sound =
        std::ranges::equal(bytes_of(sealed), bytes_of(header)) &&
        header.log_id == (offset_bytes == 0 ? 0 : id_) &&
        std::max(std::ranges::max(header.segment_sizes), header.manifest_bytes) < size_bytes_ &&
        entry.end_bytes() <= size_bytes_;
    return is_sound ? std::optional(entry) : std::nullopt;
  }

  // Nothing if it fails its checksum.
  std::optional<std::vector<std::byte>> read_body(const Entry& entry) const {
    std::vector<std::byte> body(entry.end_bytes() - entry.body_offset_bytes());
    file_->read_at(entry.body_offset_bytes(), body);
    if (checksum(body) != entry.header.body_checksum) return std::nullopt;
    return body;
  }

  [[noreturn]] void fail_entry(uint64_t offset_bytes) const {
    fail_damaged(file_->path(), offset_bytes, std::max(size_bytes_ - offset_bytes, uint64_t{1}),
                 "a commit that starts here fails its checksum");
  }

  std::shared_ptr<const File> file_;
  uint64_t size_bytes_;
  uint64_t id_;
};

}  // namespace

bool is_manifest_log(const File& file) {
  Preamble preamble{};
  if (file.size_bytes() >= kEntryAlignment) file.read_at(0, bytes_of(preamble));
  return preamble.version == kLogVersion;
}

Manifest read_manifest_log(File file) { return LogReader(std::move(file)).read(); }

bool ManifestLog::is_long(uint32_t times) const {
  return size_bytes_ >= times * kUsualLogBytes || entry_count_ >= times * kUsualLogEntries;
}

bool ManifestLog::is_unchanged() const {
  struct stat named {};
  struct stat ours {};
  if (stat(file_.path().c_str(), &named) != 0 || fstat(file_.descriptor(), &ours) != 0 ||
      named.st_ino != ours.st_ino || std::cmp_not_equal(ours.st_size, size_bytes_)) {
    return false;
  }
  Preamble first{};
  file_.read_at(0, bytes_of(first));
  return first.checksum == id_;
}

void ManifestLog::append(const Manifest& manifest, const SegmentRecord* added) {
  const std::vector<std::byte> encoded = encode_checked_manifest(manifest, file_.path());
  Entry entry{size_bytes_, {.log_id = id_, .manifest_bytes = encoded.size()}};
  if (added != nullptr) {
    entry.header.segment_number = added->identity.number;
    entry.header.segment_sizes = added->packed->sizes;
  }
  std::vector<std::byte> bytes(entry.end_bytes() - entry.offset_bytes);
  const std::span<std::byte> body = std::span(bytes).subspan(sizeof entry.header);
  if (added != nullptr) {
    added->packed->file->read_at(added->packed->offset_bytes, body.first(entry.segment_bytes()));
  }
  std::ranges::copy(encoded, body.subspan(entry.segment_bytes()).begin());
  entry.header.body_checksum = checksum(body);
  seal(bytes_of(entry.header), FileKind::kManifest, kLogVersion);
  std::ranges::copy(bytes_of(entry.header), bytes.begin());

  file_.write_at(size_bytes_, bytes);
  size_bytes_ = entry.end_bytes();
  if (entry_count_++ == 0) id_ = entry.header.preamble.checksum;
}

}  // namespace vs::collection
