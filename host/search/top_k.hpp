#pragma once

#include <vecstore/vecstore.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "index/ranking.hpp"

namespace vs {

// The k rows with the smallest exact distances, whatever the order in which they are offered.
class TopK {
 public:
  // Rows beyond `limit` are not taken.
  void reset(uint32_t k, float limit);

  // False only for a distance that is sure not to make it.
  bool may_take(float distance) const { return distance <= limit_; }

  void offer(float distance, int64_t id) {
    if (!may_take(distance)) return;
    hits_.push_back({distance, id});
    if (hits_.size() >= 2 * size_t{k_} + 32) settle();
  }

  void take(const TopK& other) {
    for (const Hit& hit : other.hits_) offer(hit.distance, hit.id);
  }

  // The k-th distance so far; the limit if there are fewer.
  float settle();
  // Of the rows that were left by the last `settle`.
  size_t count_beyond(float distance) const;

  // Fills the places of one query of the batch.
  void write(vs_metric metric, const vs_query_batch& batch, uint64_t query);

 private:
  struct Hit {
    float distance;
    int64_t id;

    bool operator<(const Hit& other) const {
      return distance != other.distance ? distance < other.distance : id < other.id;
    }
  };

  std::vector<Hit> hits_;
  uint32_t k_ = 0;
  float limit_ = kInfinity;
};

}  // namespace vs
