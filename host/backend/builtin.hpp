#pragma once

#include <vecstore/plugin.h>

namespace vs {

// The backend that ends every chain: one pread after another, on the calling thread.
const vs_vector_store& builtin_backend();

}  // namespace vs
