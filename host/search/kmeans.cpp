#include "search/kmeans.hpp"

#include <algorithm>
#include <numeric>

#include "search/random.hpp"
#include "search/router.hpp"

namespace vs {
namespace {

constexpr uint32_t kRounds = 10;
constexpr uint32_t kSettlingRounds = 2;  // the last ones, in which no centroid is moved elsewhere

// Lloyd's algorithm. In many dimensions it tends to leave a few cells that straddle many clusters,
// and many that hold one point, so the latter are moved to split the former.
class KMeans {
 public:
  KMeans(const Points& sample, uint32_t cell_count)
      : sample_(sample),
        centroids_(size_t{cell_count} * sample.width),
        nearest_(sample.count),
        members_(cell_count) {
    std::vector<uint32_t> points(sample.count);
    std::iota(points.begin(), points.end(), 0);
    for (uint32_t cell = 0; cell < cell_count; ++cell) {
      std::swap(points[cell], points[cell + random_.below(sample.count - cell)]);
      std::copy_n(sample[points[cell]], sample.width, centroid(cell));
    }
  }

  void assign(const Workers& workers) {
    const CentroidCodes codes(centroids_.data(), cell_count(), sample_.width);
    std::vector<Router> routers(workers.count(), Router(codes, VS_L2));
    workers.for_each(sample_.count, [&](size_t point, uint32_t worker) {
      nearest_[point] = routers[worker].nearest(sample_[point], 1).front();
    });
    for (std::vector<uint32_t>& members : members_) members.clear();
    for (uint32_t point = 0; point < sample_.count; ++point) {
      members_[nearest_[point].row()].push_back(point);
    }
  }

  void recentre(const Workers& workers) {
    workers.for_each(cell_count(), [&](size_t cell, uint32_t) {
      if (members_[cell].empty()) return;
      const float share = 1 / static_cast<float>(members_[cell].size());
      std::fill_n(centroid(cell), sample_.width, 0.0F);
      for (const uint32_t point : members_[cell]) {
        kernels_.add_scaled(centroid(cell), share, sample_[point], sample_.width);
      }
    });
  }

  void rebalance() {
    // Each cell's squared error, shared among the centroids that it has been given.
    std::vector<double> errors(cell_count());
    std::vector<uint32_t> shares(cell_count(), 1);
    for (const Ranked nearest : nearest_) errors[nearest.row()] += nearest.distance();
    const auto is_small = [&](size_t cell) {
      return members_[cell].size() * 4 * cell_count() < sample_.count;
    };

    for (uint32_t small = 0; small < cell_count(); ++small) {
      if (!is_small(small)) continue;
      const size_t worst = std::max_element(errors.begin(), errors.end()) - errors.begin();
      if (is_small(worst) || errors[worst] < 2 * errors[small]) continue;
      errors[worst] *= shares[worst] / (shares[worst] + 1.0);
      ++shares[worst];
      errors[small] = 0;

      // Only part of the way to a member: all the way, its own noise would repel its peers.
      const std::vector<uint32_t>& members = members_[worst];
      const uint32_t member = members[random_.below(static_cast<uint32_t>(members.size()))];
      std::fill_n(centroid(small), sample_.width, 0.0F);
      kernels_.add_scaled(centroid(small), 0.8F, centroid(worst), sample_.width);
      kernels_.add_scaled(centroid(small), 0.2F, sample_[member], sample_.width);
    }
  }

  std::vector<float> take_centroids() { return std::move(centroids_); }

 private:
  uint32_t cell_count() const { return static_cast<uint32_t>(members_.size()); }
  float* centroid(size_t cell) { return &centroids_[cell * sample_.width]; }

  Points sample_;
  std::vector<float> centroids_;
  std::vector<Ranked> nearest_;
  std::vector<std::vector<uint32_t>> members_;
  Random random_{1};
  CodeKernels kernels_ = code_kernels();
};

}  // namespace

std::vector<float> find_centroids(const Points& sample, uint32_t cell_count, const Workers& workers,
                                  const Progress& progress) {
  KMeans kmeans(sample, cell_count);
  const uint32_t rounds = cell_count == 1 ? 1 : kRounds;
  for (uint32_t round = 0; round < rounds; ++round) {
    progress.report("clustering", round, rounds);
    kmeans.assign(workers);
    kmeans.recentre(workers);
    if (round + kSettlingRounds < rounds) kmeans.rebalance();
  }
  progress.report("clustering", rounds, rounds);
  return kmeans.take_centroids();
}

}  // namespace vs
