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
    float along_own_centroid;
  };

  CodeDistance(const Index& index, const Workers& workers);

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
  std::vector<float> between_cells_;  // below the diagonal
  std::vector<float> cosines_;        // of two residuals, by the number of signs that differ
};

}  // namespace vs
