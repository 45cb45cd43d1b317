#include "search/code_distance.hpp"

#include <cmath>
#include <numbers>

namespace vs {

CodeDistance::CodeDistance(const Index& index, const Workers& workers)
    : codes_(index.codes()),
      planes_(codes_.cell_count * kQueryBits * plane_bytes(codes_.width)),
      between_cells_(triangle(codes_.cell_count)) {
  const uint32_t width = codes_.width;
  const float* mean = index.centroids().codes().centroids;
  std::vector<float> scratch(width);
  for (uint32_t cell = 0; cell < codes_.cell_count; ++cell) {
    uint8_t* planes = &planes_[cell * kQueryBits * plane_bytes(width)];
    quantized_.push_back(
        kernels_.quantize(codes_.centroid(cell), 1, mean, width, scratch.data(), planes));
  }

  const FloatKernel dot(VS_IP);
  for (uint32_t cell = 0; cell < codes_.cell_count && index.shape().metric == VS_IP; ++cell) {
    centroid_norm2_.push_back(dot(codes_.centroid(cell), codes_.centroid(cell), width));
    typical_norm2_ += centroid_norm2_.back() / static_cast<float>(codes_.cell_count);
  }

  const FloatKernel l2(VS_L2);
  workers.for_each(codes_.cell_count, [&](size_t cell, uint32_t) {
    const float* centroid = codes_.centroid(static_cast<uint32_t>(cell));
    for (uint32_t other = 0; other < cell; ++other) {
      between_cells_[triangle(cell) + other] = l2(centroid, codes_.centroid(other), width);
    }
  });

  for (uint32_t differing = 0; differing <= width; ++differing) {
    cosines_.push_back(static_cast<float>(std::cos(std::numbers::pi * differing / width)));
  }
}

CodeDistance::Row CodeDistance::load(uint32_t row) const {
  const CodeFactors& factors = codes_.factors(row);
  Row loaded = {.code = codes_.code(row),
                .factors = factors,
                .norm = std::sqrt(factors.norm2),
                .weight = weight(row)};
  const CodePair own = pair(loaded, factors.cell);
  uint32_t levels;
  kernels_.sum_levels(&own, 1, codes_.width, &levels);
  loaded.along_own_centroid = along(loaded, factors.cell, levels);
  return loaded;
}

// For rows a + r and b + s: |r - s|^2 + |a - b|^2 + 2 <r, a - b> + 2 <s, b - a>.
float CodeDistance::operator()(const Row& left, const Row& right) const {
  const float cosine = cosines_[kernels_.hamming(left.code, right.code, codes_.width)];
  const float within =
      left.factors.norm2 + right.factors.norm2 - 2 * cosine * left.norm * right.norm;
  const uint32_t a = left.factors.cell;
  const uint32_t b = right.factors.cell;
  if (a == b) return within;

  const CodePair pairs[2] = {pair(left, b), pair(right, a)};
  uint32_t levels[2];
  kernels_.sum_levels(pairs, 2, codes_.width, levels);
  return within + between_cells_[triangle(std::max(a, b)) + std::min(a, b)] +
         2 * (left.along_own_centroid - along(left, b, levels[0])) +
         2 * (right.along_own_centroid - along(right, a, levels[1]));
}

}  // namespace vs
