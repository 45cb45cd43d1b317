#pragma once

#include <vecstore/vecstore.h>

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace vs {

// The most rows that one index, and so one segment, can hold.
constexpr uint64_t kMaxIndexRows = (uint64_t{1} << 31) - 1;

// What an index is over.
struct IndexShape {
  uint32_t dimension = 0;
  vs_metric metric = VS_L2;
  uint32_t row_count = 0;
};

// The codes and the graph of one segment: a view of the image that build_index made. Immutable.
class Index {
 public:
  // The image is aligned to 64 bytes and outlives the index. Whatever it holds, searching is safe,
  // or this throws VS_CORRUPT or VS_TOO_NEW naming `path`.
  Index(std::span<const std::byte> image, const IndexShape& shape, std::string_view path);
};

}  // namespace vs
