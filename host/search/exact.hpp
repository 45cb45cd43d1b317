#pragma once

#include <vecstore/vecstore.h>

#include "search/search.hpp"

namespace vs {

// Scores every admitted row against every query, in one scan of the segments.
ReadStats search_exactly(Host& host, const SearchJob& job, const vs_query_batch& batch);

}  // namespace vs
