#pragma once

#include <cstdint>
#include <vector>

#include "base/executor.hpp"
#include "base/progress.hpp"

namespace vs {

// Rotated vectors, back to back.
struct Points {
  const float* data;
  uint32_t count;
  uint32_t width;

  const float* operator[](size_t point) const { return data + point * width; }
};

// Returns `cell_count` centroids, back to back, for a sample of at least as many points.
std::vector<float> find_centroids(const Points& sample, uint32_t cell_count, const Workers& workers,
                                  const Progress& progress);

}  // namespace vs
