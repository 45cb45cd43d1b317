#include "search/listed_rows.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"

namespace vs {

void ListedRows::check(uint64_t query_count) const {
  const uint64_t row_count = files->row_count();
  for (uint64_t i = 0; i < query_count * per_query; ++i) {
    if (rows[i] == -1 || static_cast<uint64_t>(rows[i]) < row_count) continue;
    fail_at(i / per_query, VS_BAD_ARGUMENT, files->name(), ": row ", rows[i],
            ", a candidate of query ", i / per_query, ", is out of range: the file has ", row_count,
            " rows, numbered from 0; use candidates made for this file, and -1 for none");
  }
}

void ListedRows::find(uint64_t query, std::vector<int64_t>& scratch,
                      std::vector<Candidate>& candidates) const {
  scratch.assign(rows + query * per_query, rows + (query + 1) * per_query);
  std::sort(scratch.begin(), scratch.end());
  int64_t previous = -1;
  for (const int64_t row : scratch) {
    if (std::exchange(previous, row) == row) continue;
    const ShardSet::Shard& shard = files->shard_of(row, query);
    const auto position = static_cast<uint32_t>(&shard - files->shards().data());
    candidates.push_back({position, 0, kInfinity, row - shard.first_row});
  }
}

}  // namespace vs
