// What the model makes of devices whose costs are known.
#include "backend/device_model.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <functional>
#include <random>

namespace vs::test {
namespace {

using Microseconds = std::function<double(double requests, double kibibytes)>;

Microseconds linear(double latency, double per_request, double per_kibibyte) {
  return [=](double requests, double kibibytes) {
    return latency + per_request * requests + per_kibibyte * kibibytes;
  };
}

// Queries of many sizes and densities, joined with the model's gap, on a noisy machine.
void serve_queries(DeviceModel& model, const Microseconds& cost) {
  std::mt19937 random(1);
  std::uniform_real_distribution<double> unit;
  for (int query = 0; query < 3000; ++query) {
    std::exponential_distribution<double> gaps(1 / (2 + 100 * unit(random) * unit(random)));
    BusyPeriod period = {.requests = 1, .bytes = 2 * kKiB};
    for (uint32_t row = random() % 300; row > 0; --row) {
      const auto gap_bytes = static_cast<uint64_t>(gaps(random) * kKiB);
      const bool is_joined = gap_bytes <= model.merge_gap_bytes();
      period.requests += is_joined ? 0 : 1;
      period.bytes += 2 * kKiB + (is_joined ? gap_bytes : 0);
    }
    const double noise = (0.8 + 0.4 * unit(random)) * (query % 200 == 199 ? 50 : 1);
    period.duration_ns =
        static_cast<int64_t>(1000 * noise * cost(period.requests, period.bytes / 1024.0));
    model.add(period);
  }
}

void expect_gap_near(const DeviceModel& model, double kibibytes) {
  EXPECT_GT(model.merge_gap_bytes(), kibibytes * kKiB / 1.5);
  EXPECT_LT(model.merge_gap_bytes(), kibibytes * kKiB * 1.5);
}

TEST(DeviceModel, TheGapCostsAsMuchAsARequestAndFollowsTheDevice) {
  DeviceModel model;
  serve_queries(model, linear(100, 8, 0.25));
  expect_gap_near(model, 32);
  serve_queries(model, linear(100, 4, 2));
  expect_gap_near(model, 2);
}

TEST(DeviceModel, TheGapSuitsTheLimitThatADeviceMeets) {
  for (const double per_request : {1.0, 300.0}) {
    DeviceModel model;
    serve_queries(model, [&](double requests, double kibibytes) {
      return 500 + std::max(per_request * requests, 2 * kibibytes);
    });
    EXPECT_TRUE(per_request == 1 ? model.merge_gap_bytes() < kKiB
                                 : model.merge_gap_bytes() > 32 * kKiB)
        << model.merge_gap_bytes();
  }
}

TEST(DeviceModel, TheDepthCoversTheLatency) {
  DeviceModel far_and_wide;
  serve_queries(far_and_wide, linear(1000, 4, 0.25));
  EXPECT_EQ(far_and_wide.depth(), DeviceModel::kMostDepth);
  DeviceModel near_and_narrow;
  serve_queries(near_and_narrow, linear(100, 100, 4));
  EXPECT_EQ(near_and_narrow.depth(), 32U);
}

TEST(DeviceModel, PeriodsThatAreAllAlikeNeitherMoveTheGapNorStarveTheQueue) {
  DeviceModel model;
  for (int i = 0; i < 2000; ++i) model.add({4'000'000 + i % 7 * 100'000, 400, 1600 * kKiB});
  EXPECT_EQ(model.merge_gap_bytes(), DeviceModel::kFirstGapBytes);
  EXPECT_GE(model.depth(), DeviceModel::kFirstDepth);
}

TEST(BusyTimer, PassesOnOnlyWhatOneDeviceHeldUp) {
  DeviceModel other;
  // A period of a few reads takes no time here, which makes for the greatest depth.
  const auto depth_after = [&](int64_t held_up_ns, bool is_mixed) {
    DeviceModel model;
    BusyTimer timer;
    for (int period = 0; period < 64; ++period) {
      for (int read = 0; read < 4; ++read)
        timer.note_start(is_mixed && read == 2 ? &other : &model);
      timer.note_held_up(held_up_ns);
      for (int read = 0; read < 4; ++read) timer.note_completion(4096);
      timer.end_batch();
    }
    return model.depth();
  };
  constexpr int64_t kAllAlongNs = 60'000'000'000;
  EXPECT_EQ(depth_after(kAllAlongNs, false), DeviceModel::kMostDepth);
  EXPECT_EQ(depth_after(kAllAlongNs, true), DeviceModel::kFirstDepth);
  EXPECT_EQ(depth_after(0, false), DeviceModel::kFirstDepth);
}

}  // namespace
}  // namespace vs::test
