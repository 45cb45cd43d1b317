// The input is a manifest without its preamble, which is made to fit.
#include "collection/manifest.hpp"

#include <cstdlib>

#include "base/error.hpp"
#include "collection/live_rows.hpp"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace vs::collection;
  std::vector<std::byte> bytes(sizeof(Preamble));
  const Bytes body = std::as_bytes(std::span(data, size));
  bytes.insert(bytes.end(), body.begin(), body.end());
  seal(bytes, FileKind::kManifest);

  Manifest manifest;
  try {
    manifest = decode_manifest(bytes, "manifest");
  } catch (const vs::Error& error) {
    if (error.status() != VS_CORRUPT) std::abort();
    return 0;
  }
  for (auto& [identity, deleted_count, deletions] : manifest.segments) {
    // A reader expands the deletions only once the segment's files have borne out its size.
    if (identity.row_count > 100000) continue;
    const LiveRows live(identity.row_count, deleted_count, deletions);
    if (live.list().size() != identity.row_count - deleted_count) std::abort();
    deletions = live.encode();
  }
  if (encode_manifest(manifest) != bytes) std::abort();
  return 0;
}
