#pragma once

#include <vecstore/vecstore.h>

#include <cstdint>
#include <vector>

#include "search/code_kernels.hpp"

namespace vs {

constexpr uint32_t kRotationRounds = 4;

// Takes a vector into the space of the codes: zero-padded to their width and randomly rotated,
// which keeps all distances and makes the sign of every element equally telling.
class Rotation {
 public:
  // `sign_bits` holds kRotationRounds * width bits.
  Rotation(uint32_t dimension, uint32_t width, vs_metric metric, const uint8_t* sign_bits);

  // `vector` holds `dimension` finite elements, and has room for `width`. For cosine it is scaled
  // to length 1 first. Returns false if it is all zero.
  bool apply(float* vector) const;

 private:
  uint32_t dimension_;
  uint32_t width_;
  vs_metric metric_;
  std::vector<float> signs_;
  CodeKernels kernels_ = code_kernels();
};

}  // namespace vs
