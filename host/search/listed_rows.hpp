#pragma once

#include <cstdint>
#include <vector>

#include "index/candidates.hpp"
#include "store/shard_set.hpp"

namespace vs {

// The caller's own candidates, all of which are read: so many row numbers for each query, with -1
// for none. A candidate's segment is its shard.
struct ListedRows {
  const ShardSet* files = nullptr;
  const int64_t* rows = nullptr;
  uint64_t per_query = 0;

  // Refuses a row that the files do not have.
  void check(uint64_t query_count) const;
  // Appends those of one query, each once.
  void find(uint64_t query, std::vector<int64_t>& scratch,
            std::vector<Candidate>& candidates) const;
};

}  // namespace vs
