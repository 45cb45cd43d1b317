#pragma once

#include <chrono>
#include <cstdint>

namespace vs {

inline int64_t monotonic_ns() {
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace vs
