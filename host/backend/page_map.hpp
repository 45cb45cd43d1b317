#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace vs {

// Which pages of an arena are in use. Gives the lowest that fit, so that light use touches few.
class PageMap {
 public:
  explicit PageMap(uint32_t page_count = 0);

  // The first of `count` consecutive pages, which is at least 1.
  std::optional<uint32_t> take(uint32_t count);
  void give_back(uint32_t first, uint32_t count) { flip(first, count); }
  void clear() { used_.assign(used_.size(), 0); }

 private:
  uint32_t find(uint32_t from, uint32_t limit, bool used) const;
  void flip(uint32_t first, uint32_t count);

  uint32_t page_count_;
  std::vector<uint64_t> used_;
};

}  // namespace vs
