#include "collection/packed_segment.hpp"

#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "collection/manifest.hpp"
#include "collection/rows_file.hpp"

namespace vs::collection {

PackedSegment PackedSegment::pack(const SegmentPaths& paths, std::span<const File> files) {
  PackedSegment packed;
  std::vector<std::byte> bytes;
  for (size_t i = 0; i < kKinds.size(); ++i) {
    const auto file = std::ranges::find(files, paths[kKinds[i]], &File::path);
    if (file == files.end()) continue;
    const uint64_t skipped_bytes = kKinds[i] == FileKind::kRows ? kRowsHeaderBytes : 0;
    packed.sizes[i] = file->size_bytes() - skipped_bytes;
    bytes.resize(packed.size_bytes());
    file->read_at(skipped_bytes, std::span(bytes).last(packed.sizes[i]));
  }
  packed.file = std::make_shared<const File>(create_memory_file(manifest_path(paths.directory)));
  packed.file->write_at(0, bytes);
  return packed;
}

uint64_t PackedSegment::size_bytes() const { return std::reduce(sizes.begin(), sizes.end()); }

File PackedSegment::open(const SegmentPaths& paths, FileKind kind) const {
  const auto* size = sizes.begin() + (std::ranges::find(kKinds, kind) - kKinds.begin());
  return file->part(std::reduce(sizes.begin(), size, offset_bytes), *size,
                    cat(file->path(), " (", segment_file_name(paths.number, kind), ")"));
}

std::vector<File> PackedSegment::unpack(const SegmentPaths& paths, const Schema& schema,
                                        CreateFile create) const {
  std::vector<File> files;
  for (size_t i = 0; i < kKinds.size(); ++i) {
    if (sizes[i] == 0) continue;
    const std::vector<std::byte> bytes = read_whole(open(paths, kKinds[i]));
    File target = create(paths[kKinds[i]]);
    if (kKinds[i] == FileKind::kRows) {
      RowsFileWriter rows(std::move(target), schema, bytes.size() / schema.row_bytes());
      rows.append(bytes);
      target = rows.finish();
    } else {
      target.write_at(0, bytes);
    }
    files.push_back(std::move(target));
  }
  return files;
}

}  // namespace vs::collection
