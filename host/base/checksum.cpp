#include "base/checksum.hpp"

#include <xxhash.h>

// Where xxHash was built with it, this header redirects XXH3 to the widest vectors of the machine.
#ifdef VECSTORE_XXHASH_DISPATCH
#include <xxh_x86dispatch.h>
#endif

namespace vs {

uint64_t checksum(std::span<const std::byte> bytes) {
#ifdef VECSTORE_XXHASH_DISPATCH
  // The first long input chooses the implementation, without a lock; so do that once, under ours.
  [[maybe_unused]] static const uint64_t chosen = [] {
    const char long_input[1024] = {};
    return XXH3_64bits(long_input, sizeof long_input);
  }();
#endif
  return XXH3_64bits(bytes.data(), bytes.size());
}

}  // namespace vs
