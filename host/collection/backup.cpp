#include "collection/backup.hpp"

#include <fcntl.h>
#include <linux/fs.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <map>
#include <utility>
#include <vector>

#include "base/pages.hpp"
#include "collection/directory.hpp"
#include "collection/index_file.hpp"
#include "collection/segment.hpp"
#include "collection/tar.hpp"

namespace vs::collection {
namespace {

// The latest commit with all its files open, so that no merge can take them away.
class PinnedCommit {
 public:
  PinnedCommit(const std::string& directory, const Progress& progress)
      : progress_(progress), manifest_(read_manifest(directory)) {
    while (true) {
      try {
        open_files(directory);
        break;
      } catch (const Error& error) {
        if (error.status() != VS_NOT_FOUND) throw;
        manifest_ = read_later_manifest(directory, manifest_, error);
      }
    }
    manifest_.is_log = false;
    for (SegmentRecord& record : manifest_.segments) record.packed.reset();
    for (const auto& [name, file] : files_) total_bytes_ += file.size_bytes();
  }

  const Manifest& manifest() const { return manifest_; }
  const std::map<std::string, File>& files() const { return files_; }

  vs_snapshot_report new_report() const {
    vs_snapshot_report report{.generation = manifest_.generation};
    for (const SegmentRecord& record : manifest_.segments) report.row_count += record.live_count();
    return report;
  }

  // Counts bytes as dealt with.
  void advance(uint64_t size_bytes) {
    done_bytes_ += size_bytes;
    progress_.report("copying", done_bytes_, total_bytes_);
  }

  void read(const File& file, FunctionRef<void(uint64_t offset_bytes, Bytes piece)> visit) {
    const Pages buffer(kMiB);
    for (uint64_t offset = 0, end = file.size_bytes(); offset < end; offset += buffer.size()) {
      const auto piece = buffer.bytes().first(std::min<uint64_t>(buffer.size(), end - offset));
      file.read_at(offset, piece);
      visit(offset, piece);
      advance(piece.size());
    }
  }

 private:
  void open_files(const std::string& directory) {
    files_.clear();
    const auto open = [&](uint64_t number, FileKind kind) {
      files_[segment_file_name(number, kind)] =
          File::open(SegmentPaths{directory, number}[kind], O_RDONLY);
    };
    // The newest first, since they are the likeliest to be merged away.
    for (auto record = manifest_.segments.rbegin(); record != manifest_.segments.rend(); ++record) {
      const SegmentPaths paths{directory, record->identity.number};
      if (record->packed) {
        unpack(paths, *record->packed);
      } else {
        const IndexFile index(File::open(paths[FileKind::kIndex], O_RDONLY), manifest_.schema,
                              record->identity);
        for (const FileKind kind : index.header().file_kinds()) open(paths.number, kind);
      }
      if (record->deletions_file.number != 0) {
        open(record->deletions_file.number, FileKind::kDeletions);
      }
    }
  }

  // As parts, since the files that their paths name may be in the making and must not be linked.
  void unpack(const SegmentPaths& paths, const PackedSegment& packed) {
    for (const File& file : packed.unpack(paths, manifest_.schema, create_memory_file)) {
      files_[file.path().substr(paths.directory.size() + 1)] =
          file.part(0, file.size_bytes(), file.path());
    }
  }

  Progress progress_;
  Manifest manifest_;
  std::map<std::string, File> files_;  // by name
  uint64_t total_bytes_ = 0;
  uint64_t done_bytes_ = 0;
};

// A snapshot holds a hidden file that is named after its manifest, and says where that came from.
// After any commit in the snapshot the name no longer fits.
constexpr std::string_view kMarkPrefix = ".vecstore-snapshot-";

std::string mark_name(const Manifest& manifest) {
  return cat(kMarkPrefix, preamble_of(encode_manifest(manifest)).checksum);
}

// The checksums that the manifest has of its files, by their numbers.
std::map<uint64_t, uint64_t> checksums_of(const Manifest& manifest) {
  std::map<uint64_t, uint64_t> checksums;
  for (const SegmentRecord& record : manifest.segments) {
    checksums[record.identity.number] = record.identity.index_checksum;
    if (record.deletions_file.number == 0) continue;
    checksums[record.deletions_file.number] = record.deletions_file.checksum;
  }
  return checksums;
}

// Replacing anything but an earlier snapshot of this collection could lose somebody's only copy.
void check_replaceable(const Directory& target, const Manifest& old, const std::string& directory,
                       const Manifest& manifest) {
  constexpr std::string_view kFix = "; name a new directory, or remove this one first";
  const std::string mark = mark_name(old);
  if (!std::ranges::binary_search(target.list(), mark)) {
    fail(VS_BAD_ARGUMENT, target.path(),
         ": holds a collection that is no snapshot, or has been written to since", kFix);
  }
  const std::vector<std::byte> origin =
      read_whole(File::open(cat(target.path(), '/', mark), O_RDONLY));
  bool is_related = std::ranges::equal(origin, std::as_bytes(std::span(directory)));
  bool conflicts = old.schema != manifest.schema || old.generation > manifest.generation;
  const std::map<uint64_t, uint64_t> checksums = checksums_of(manifest);
  for (const auto& [number, checksum] : checksums_of(old)) {
    const auto same = checksums.find(number);
    if (same != checksums.end()) (same->second == checksum ? is_related : conflicts) = true;
  }
  if (conflicts || !is_related) {
    fail(VS_BAD_ARGUMENT, target.path(), ": holds a snapshot that is no earlier state of ",
         directory, kFix);
  }
}

// Tries a hard link, and then a reflink into `copy`, which it creates.
bool share_blocks(const File& file, const std::string& path, File& copy) {
  unlink(path.c_str());
  if (!file.is_part() && link(file.path().c_str(), path.c_str()) == 0) return true;
  copy = create_file(path);
  return ioctl(copy.descriptor(), FICLONE, file.descriptor()) == 0;
}

// Puts the file at `path` in the cheapest way that works. Returns it if it needs a sync.
File transfer(PinnedCommit& source, const File& file, const std::string& path,
              vs_snapshot_report& report) {
  const uint64_t size_bytes = file.size_bytes();
  struct stat present {};
  File copy;
  if (stat(path.c_str(), &present) == 0 && std::cmp_equal(present.st_size, size_bytes)) {
    report.kept_bytes += size_bytes;
  } else if (share_blocks(file, path, copy)) {
    report.linked_bytes += size_bytes;
  } else {
    source.read(file,
                [&](uint64_t offset_bytes, Bytes piece) { copy.write_at(offset_bytes, piece); });
    report.copied_bytes += size_bytes;
    return copy;
  }
  source.advance(size_bytes);
  return copy;
}

}  // namespace

vs_snapshot_report back_up(const std::string& directory, const std::string& target,
                           const Progress& progress) {
  PinnedCommit source(directory, progress);
  const std::unique_ptr<Directory> locked = Directory::lock(target);
  const std::optional<Manifest> old = find_manifest(target);
  if (old) {
    check_replaceable(*locked, *old, directory, source.manifest());
  } else {
    locked->claim();
  }
  locked->clear_debris();

  vs_snapshot_report report = source.new_report();
  const std::string mark = mark_name(source.manifest());
  std::vector<File> written;
  try {
    for (const auto& [name, file] : source.files()) {
      File copy = transfer(source, file, cat(target, '/', name), report);
      if (copy) written.push_back(std::move(copy));
    }
  } catch (...) {
    locked->clear_debris();
    throw;
  }
  written.push_back(File::open(cat(target, '/', mark), O_WRONLY | O_CREAT | O_TRUNC));
  written.back().write_at(0, std::as_bytes(std::span(directory)));
  std::vector<const File*> new_files;
  new_files.reserve(written.size());
  for (const File& file : written) new_files.push_back(&file);
  locked->publish(old.value_or(Manifest()), source.manifest(), new_files);
  locked->sync();

  locked->clear_debris();
  for (const std::string& name : locked->list()) {
    if (name.starts_with(kMarkPrefix) && name != mark) unlink(cat(target, '/', name).c_str());
  }
  return report;
}

// The manifest comes last, so that an archive that was cut short does not pass for a collection.
vs_snapshot_report back_up_as_tar(const std::string& directory, FunctionRef<void(Bytes)> output,
                                  const Progress& progress) {
  PinnedCommit source(directory, progress);
  vs_snapshot_report report = source.new_report();
  TarWriter tar(output);
  for (const auto& [name, file] : source.files()) {
    tar.begin_file(name, file.size_bytes());
    source.read(file, [&](uint64_t, Bytes piece) { tar.write(piece); });
    report.copied_bytes += file.size_bytes();
  }
  const std::vector<std::byte> manifest = encode_manifest(source.manifest());
  tar.begin_file("manifest", manifest.size());
  tar.write(manifest);
  tar.finish();
  return report;
}

}  // namespace vs::collection
