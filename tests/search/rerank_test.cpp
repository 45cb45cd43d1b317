#include <algorithm>
#include <cmath>
#include <fstream>
#include <numeric>
#include <random>
#include <set>

#include "checks.hpp"
#include "samples.hpp"
#include "support/scratch_dir.hpp"

namespace vs::test {
namespace {

using vecstore::Hit;
using Floats = std::vector<float>;

vecstore::File write_rows(const vecstore::Host& host, const ScratchDir& dir, const Floats& rows,
                          uint32_t dimension) {
  std::ofstream(dir / "rows", std::ios::binary)
      .write(reinterpret_cast<const char*>(rows.data()),
             static_cast<std::streamsize>(rows.size() * 4));
  return {host, dir / "rows", {.dimension = dimension}};
}

class ConcurrentRerank : public OnEachBackend {};
INSTANTIATE_TEST_SUITE_P(Backends, ConcurrentRerank, backends(), backend_name);

TEST_P(ConcurrentRerank, KeepsTheBestOfEachQuerysCandidates) {
  constexpr uint32_t kK = 7, kQueries = 24, kEach = 200;
  const Sample sample(Shape::kClusters, 3000, 33, kQueries);
  std::mt19937 random(1);
  std::vector<int64_t> candidates(kQueries * kEach);
  for (int64_t& row : candidates)
    row = random() % 10 == 0 ? -1 : static_cast<int64_t>(random() % 3000);
  const ScratchDir dir;

  for (const vs_metric metric : {VS_L2, VS_IP, VS_COSINE}) {
    const auto file =
        write_rows(host(metric == VS_IP ? "search.overlap=false" : "search.overlap=true"), dir,
                   sample.rows, 33);
    const auto results =
        file.rerank({sample.queries, 33}, candidates, kK, {.metric = metric, .threads = 3});
    uint64_t distinct_count = 0;
    for (size_t query = 0; query < kQueries; ++query) {
      std::set<std::pair<double, int64_t>> ranked;
      const double sign = metric == VS_L2 ? 1 : -1;
      for (const int64_t row : std::span(candidates).subspan(query * kEach, kEach)) {
        if (row >= 0)
          ranked.emplace(sign * true_score(metric, sample.query(query), sample.row(row)), row);
      }
      distinct_count += ranked.size();
      auto expected = ranked.begin();
      ASSERT_EQ(results.hits(query).size(), kK);
      for (const Hit& hit : results.hits(query)) {
        ASSERT_EQ(hit.id, expected->second);
        ASSERT_NEAR(hit.score, sign * expected++->first, 1e-4);
      }
    }
    EXPECT_EQ(results.vectors_read, distinct_count);
    EXPECT_LT(results.requests, distinct_count);
    EXPECT_GE(results.bytes_read, distinct_count * 33 * 4);
  }
}

class Rerank : public testing::Test {
 protected:
  vecstore::File file(const Floats& rows) { return write_rows(vecstore::Host(), dir_, rows, 2); }

 private:
  ScratchDir dir_;
};

TEST_F(Rerank, BreaksTiesByRowAndPadsWithTheWorstScore) {
  const auto rows = file({1, 0, 0, 0, 1, 0, -1, 0});
  const auto nearest = rows.rerank(Floats{1, 0}, {2, -1, 0, 2}, 3);
  EXPECT_EQ(nearest.ids, (std::vector<int64_t>{0, 2, -1}));
  EXPECT_EQ(nearest.scores, (Floats{0, 0, INFINITY}));
  const auto similar = rows.rerank(Floats{2, 0}, {3, 2, 1, 0}, 5, {.metric = VS_COSINE});
  EXPECT_EQ(similar.ids, (std::vector<int64_t>{0, 2, 1, 3, -1}));
  EXPECT_EQ(similar.scores, (Floats{1, 1, 0, -1, -INFINITY}));
  EXPECT_TRUE(rows.rerank(Floats{1, 0}, {-1, -1}, 3).hits().empty());
  EXPECT_EQ(rows.rerank(Floats{0, 0}, {3, 2}, 1, {.metric = VS_COSINE}).hits(),
            (std::vector<Hit>{{2, 0}}));
}

TEST_F(Rerank, ScoresValuesWhoseSquaresDoNotFitAFloat) {
  const auto rows = file({3e30F, 4e30F, 4e-30F, 3e-30F, 1e38F, -1e38F});
  const auto cosines = rows.rerank(Floats{1e-30F, 0}, {0, 1}, 2, {.metric = VS_COSINE}).scores;
  EXPECT_FLOAT_EQ(cosines[0], 0.8F);
  EXPECT_FLOAT_EQ(cosines[1], 0.6F);
  EXPECT_EQ(rows.rerank(Floats{8, 8}, {2}, 1, {.metric = VS_IP}).hits(),
            (std::vector<Hit>{{2, 0}}));
  EXPECT_EQ(rows.rerank(Floats{0, 0}, {2}, 1).hits(), (std::vector<Hit>{{2, INFINITY}}));
}

TEST_F(Rerank, NamesWhatIsWrong) {
  const auto rows = file({1, 2, 3, NAN, INFINITY, 0});
  const Floats query = {0, 0};
  expect_error(VS_BAD_FORMAT, "rows: row 1 holds NaN", [&] { rows.rerank(query, {0, 1}, 1); });
  expect_error(VS_BAD_FORMAT, "row 2 holds infinity",
               [&] { rows.rerank(query, {2}, 1, {.metric = VS_IP}); });
  expect_error(VS_BAD_ARGUMENT, "row 3, a candidate of query 0",
               [&] { rows.rerank(query, {3}, 1); });
  expect_error(VS_BAD_ARGUMENT, "row -2", [&] { rows.rerank(query, {-2}, 1); });
  expect_error(VS_BAD_ARGUMENT, "dimension 3", [&] { rows.rerank(Floats{1, 2, 3}, {0}, 1); });
  expect_error(VS_BAD_ARGUMENT, "query 1 holds NaN", [&] {
    rows.rerank({Floats{0, 0, 1, NAN}, 2}, {0, 0}, 1);
  });
  expect_error(VS_BAD_ARGUMENT, "metric is 9", [&] { rows.rerank(query, {0}, 1, {.metric = 9}); });
  EXPECT_EQ(rows.rerank(query, {0}, 1).hits(), (std::vector<Hit>{{0, 5}}));
}

TEST_F(Rerank, StopsWhenProgressAsks) {
  const auto rows = file({1, 2});
  uint64_t last_done = 0;
  const auto stop = [&](std::string_view, uint64_t done, uint64_t) {
    last_done = done;
    throw vecstore::Error(VS_CANCELLED, "enough");
  };
  expect_error(VS_CANCELLED, "enough", [&] {
    rows.rerank({Floats(2000), 2}, std::vector<int64_t>(1000), 1, {.progress = stop});
  });
  EXPECT_LT(last_done, 100U);
}

}  // namespace
}  // namespace vs::test
