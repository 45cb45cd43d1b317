#pragma once

#include <vecstore/vecstore.h>

#include "base/error.hpp"

namespace vs {

// The embedder's log callback, if there is one.
struct Log {
  void (*callback)(void* context, int32_t level, const char* message) = nullptr;
  void* context = nullptr;

  template <class... Parts>
  void operator()(int32_t level, const Parts&... parts) const {
    if (callback != nullptr) callback(context, level, cat(parts...).c_str());
  }
};

}  // namespace vs
