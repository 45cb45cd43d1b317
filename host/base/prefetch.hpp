// Asking for memory before it is needed. Any address will do: a prefetch never faults.
#pragma once

#include <cstddef>

namespace vs {

inline void prefetch(const void* address) {
  __builtin_prefetch(address);
  // GCC takes a function that only prefetches for one without effect, and drops the calls to it.
  asm volatile("");
}

inline void prefetch(const void* data, size_t bytes) {
  constexpr size_t kLineBytes = 64;
  for (size_t at = 0; at < bytes; at += kLineBytes) {
    prefetch(static_cast<const std::byte*>(data) + at);
  }
}

}  // namespace vs
