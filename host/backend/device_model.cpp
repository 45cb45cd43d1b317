#include "backend/device_model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "backend/clock.hpp"

namespace vs {
namespace {

constexpr double kPageBytes = 4096;
constexpr double kFading = 1 - 1.0 / 512;
constexpr uint64_t kPeriodsForAChoice = 32;
// A longer period has met a stall of the machine, which says nothing of what reads cost.
constexpr double kMostTimesTheMean = 3;

constexpr double kLeastGapBytes = 512;
constexpr double kMostGapBytes = 64 * kKiB;
constexpr double kLeastDepth = 32;
// The queue must not run dry while its thread scans codes or scores rows.
constexpr double kAbsenceNs = 1e6;

constexpr uint32_t kMostPeriodRequests = 256;

}  // namespace

// The three costs, and how sure they are.
class DeviceModel::Fit {
 public:
  explicit Fit(const DeviceModel& model) {
    // A term that the periods cannot tell from the others gets a huge error, and not an infinite
    // one.
    std::array<Terms, 3> sums = model.term_products_;
    for (size_t i = 0; i < 3; ++i) sums[i][i] += 1e-9 * model.weight_;
    const auto cofactor = [&](size_t i, size_t j) {
      const auto at = [&](size_t down, size_t right) {
        return sums[(i + down) % 3][(j + right) % 3];
      };
      return at(1, 1) * at(2, 2) - at(1, 2) * at(2, 1);
    };
    const double determinant = dot(sums[0], {cofactor(0, 0), cofactor(0, 1), cofactor(0, 2)});
    for (size_t i = 0; i < 3; ++i) {
      for (size_t j = 0; j < 3; ++j) inverse_[i][j] = cofactor(i, j) / determinant;
    }
    costs_ns_ = solve(model.terms_by_duration_);
    const double unexplained = model.squared_durations_ - dot(costs_ns_, model.terms_by_duration_);
    variance_ = std::max(unexplained, 1e-4 * model.squared_durations_) / model.weight_;
  }

  double cost_ns(const Terms& terms) const { return dot(costs_ns_, terms); }
  // Two standard errors of that.
  double margin_ns(const Terms& terms) const {
    return 2 * std::sqrt(std::abs(variance_ * dot(terms, solve(terms))));
  }

 private:
  static double dot(const Terms& a, const Terms& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  }
  Terms solve(const Terms& terms) const {
    return {dot(inverse_[0], terms), dot(inverse_[1], terms), dot(inverse_[2], terms)};
  }

  std::array<Terms, 3> inverse_{};
  Terms costs_ns_{};
  double variance_ = 0;
};

void DeviceModel::add(const BusyPeriod& period) {
  if (is_adding_.test_and_set(std::memory_order_acquire)) return;
  const double pages = period.bytes / kPageBytes;
  const double size = 16 + period.requests + pages;
  const Terms terms = {period.began_idle / size, period.requests / size, pages / size};
  double duration = period.duration_ns / size;
  if (weight_ > 0) duration = std::min(duration, kMostTimesTheMean * durations_ / weight_);

  const auto fade_in = [](double& sum, double value) { sum = kFading * sum + value; };
  fade_in(weight_, 1);
  fade_in(durations_, duration);
  fade_in(squared_durations_, duration * duration);
  for (size_t i = 0; i < 3; ++i) {
    fade_in(terms_[i], terms[i]);
    fade_in(terms_by_duration_[i], terms[i] * duration);
    for (size_t j = 0; j < 3; ++j) fade_in(term_products_[i][j], terms[i] * terms[j]);
  }
  if (++period_count_ % kPeriodsForAChoice == 0 && period_count_ > kPeriodsForAChoice) {
    const Fit fit(*this);
    choose_gap(fit);
    choose_depth(fit);
  }
  is_adding_.clear(std::memory_order_release);
}

// The best gap costs as much as the request that it saves. The gap moves there in steps, because
// the costs change with it: a device has a limit on requests and one on bytes, and meets only one.
void DeviceModel::choose_gap(const Fit& fit) {
  const double gap_bytes = merge_gap_bytes();
  const Terms saving = {0, 1, -gap_bytes / kPageBytes};
  const double saving_ns = fit.cost_ns(saving);
  if (!(std::abs(saving_ns) > fit.margin_ns(saving))) return;
  const double next_bytes = gap_bytes * (saving_ns > 0 ? 1.25 : 0.8);
  merge_gap_bytes_ = static_cast<uint32_t>(std::clamp(next_bytes, kLeastGapBytes, kMostGapBytes));
}

// By Little's law, with room to spare. More only delays the reads of others, and a cancellation.
void DeviceModel::choose_depth(const Fit& fit) {
  const Terms latency = {1, 0, 0};
  const Terms usual_request = {0, 1, terms_[2] / terms_[1]};
  const double latency_ns = std::max(fit.cost_ns(latency), 0.0) + fit.margin_ns(latency);
  const double request_ns = std::max(fit.cost_ns(usual_request), 1.0);
  const double depth = (4 * latency_ns + kAbsenceNs) / request_ns;
  depth_ = depth < kMostDepth ? static_cast<uint32_t>(std::max(depth, kLeastDepth)) : kMostDepth;
}

void BusyTimer::note_start(DeviceModel* device) {
  if (started_++ > 0) {
    if (device != device_) device_ = nullptr;
    return;
  }
  device_ = device;
  period_ = {};
  held_up_ns_ = 0;
  if (device != nullptr) start_ns_ = monotonic_ns();
}

void BusyTimer::end_batch() {
  if (period_.requests == 0 || period_.requests < std::min(started_, kMostPeriodRequests)) return;
  if (device_ != nullptr) {
    const int64_t now_ns = monotonic_ns();
    period_.duration_ns = now_ns - start_ns_;
    if (3 * held_up_ns_ >= period_.duration_ns) device_->add(period_);
    start_ns_ = now_ns;
  }
  started_ -= std::min(started_, period_.requests);
  period_ = {.began_idle = false};
  held_up_ns_ = 0;
}

}  // namespace vs
