#pragma once

#include <vecstore/vecstore.h>

#include <cstdint>
#include <string_view>

namespace vs {

// Refuses a batch that does not suit vectors of `dimension` at `path`, or holds NaN or infinity.
void check_batch(const vs_query_batch& batch, uint32_t dimension, std::string_view path);

}  // namespace vs
