#pragma once

#include <cstdint>
#include <vector>

#include "base/executor.hpp"
#include "search/index.hpp"

namespace vs {

// Squared distances between two rows from their codes alone, for choosing links when neither vector
// is in memory. Safe to share between threads.
class CodeDistance {
 public:
  // A row, with what all its distances need.
  struct Row {
    const uint8_t* code;
    CodeFactors factors;
    float norm;
    float weight;
    float along_own_centroid;
  };

  CodeDistance(const Index& index, const Workers& workers);

  // A squared distance is to be multiplied by the weights of both ends. For ip that gives the
  // distance after inversion in a sphere, x / |x|^2, which draws the long vectors together: they
  // are the likely answers (Zhou, Tan, Xu and Li, 2019). For other metrics a weight is 1.
  float weight(uint32_t row) const {
    if (centroid_norm2_.empty()) return 1;
    const CodeFactors& factors = codes_.factors(row);
    const float norm2 = centroid_norm2_[factors.cell] + 2 * factors.offset + factors.norm2;
    return typical_norm2_ / std::max(norm2, 1e-4F * typical_norm2_);
  }

  Row load(uint32_t row) const;
  float operator()(const Row& left, const Row& right) const;

 private:
  CodePair pair(const Row& row, uint32_t cell) const {
    return {row.code, &planes_[cell * kQueryBits * plane_bytes(codes_.width)]};
  }
  // The inner product of a row's residual with a centroid, from the sum of levels of their pair.
  float along(const Row& row, uint32_t cell, uint32_t levels) const {
    return row.factors.scale *
           signed_sum(quantized_[cell], codes_.width, levels, row.factors.set_bits);
  }
  static size_t triangle(size_t cell) { return cell * (cell - 1) / 2; }

  Codes codes_;
  CodeKernels kernels_ = code_kernels();
  std::vector<Quantized> quantized_;  // each centroid, less their mean
  std::vector<uint8_t> planes_;
  std::vector<float> centroid_norm2_;  // for ip alone
  float typical_norm2_ = 1e-30F;
  std::vector<float> between_cells_;  // below the diagonal
  std::vector<float> cosines_;        // of two residuals, by the number of signs that differ
};

}  // namespace vs
