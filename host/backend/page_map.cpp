#include "backend/page_map.hpp"

#include <algorithm>
#include <bit>

#include "base/pages.hpp"

namespace vs {

PageMap::PageMap(uint32_t page_count) : page_count_(page_count), used_(divide_up(page_count, 64)) {}

std::optional<uint32_t> PageMap::take(uint32_t count) {
  for (uint32_t from = 0;;) {
    const uint32_t first = find(from, page_count_, false);
    if (count > page_count_ - first) return std::nullopt;
    from = find(first, first + count, true);
    if (from == first + count) {
      flip(first, count);
      return first;
    }
  }
}

// The first page in that state from `from` on, or `limit`.
uint32_t PageMap::find(uint32_t from, uint32_t limit, bool used) const {
  for (; from < limit; from = (from | 63) + 1) {
    const uint64_t word = (used ? used_[from / 64] : ~used_[from / 64]) >> (from % 64);
    if (word != 0) return std::min(limit, from + static_cast<uint32_t>(std::countr_zero(word)));
  }
  return limit;
}

void PageMap::flip(uint32_t first, uint32_t count) {
  while (count > 0) {
    const uint32_t bits = std::min(count, 64 - first % 64);
    used_[first / 64] ^= ~uint64_t{0} >> (64 - bits) << (first % 64);
    first += bits;
    count -= bits;
  }
}

}  // namespace vs
