#include "search/top_k.hpp"

#include <algorithm>

#include "search/scorer.hpp"

namespace vs {

void TopK::reset(uint32_t k, float limit) {
  hits_.clear();
  hits_.reserve(std::min<size_t>(2 * size_t{k} + 32, 1024));
  k_ = k;
  limit_ = limit;
}

float TopK::settle() {
  if (hits_.size() < k_) return limit_;
  std::nth_element(hits_.begin(), hits_.begin() + (k_ - 1), hits_.end());
  hits_.resize(k_);
  limit_ = hits_.back().distance;
  return limit_;
}

size_t TopK::count_beyond(float distance) const {
  return std::ranges::count_if(hits_, [&](const Hit& hit) { return hit.distance > distance; });
}

void TopK::write(vs_metric metric, const vs_query_batch& batch, uint64_t query) {
  if (hits_.size() > k_) settle();
  std::sort(hits_.begin(), hits_.end());
  for (uint32_t i = 0; i < k_; ++i) {
    const Hit hit = i < hits_.size() ? hits_[i] : Hit{kInfinity, -1};
    batch.ids[query * k_ + i] = hit.id;
    if (batch.scores != nullptr) batch.scores[query * k_ + i] = to_score(metric, hit.distance);
  }
}

}  // namespace vs
