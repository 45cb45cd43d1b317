// Prefetching and readahead.
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <optional>
#include <random>

#include "conformance/fixture.hpp"

namespace vs::test {
namespace {

FOR_EVERY_MODE(Prefetching);

TEST_P(Prefetching, PrefetchedRowsAreRequestedOnce) {
  const vecstore::Host host = make_host();
  const SampleFile sample(scratch_ / "rows", 200);
  const vecstore::File file = sample.open(host);
  vecstore::Reader reader(host);
  const RowList rows = {52, 150, 50, 51, 100};
  EXPECT_EQ(reader.prefetch(file, 10, 5), 5U);
  EXPECT_EQ(reader.prefetch(file, rows), rows.size());
  EXPECT_EQ(reader.prefetch(file, 11, 2), 2U);
  EXPECT_EQ(host.counters().requests, 4U);
  EXPECT_EQ(host.counters().vectors_prefetched, 12U);

  for (const int64_t row : rows) EXPECT_TRUE(sample.reads_right(reader, file, row));
  EXPECT_EQ(host.counters().requests, 4U);
  EXPECT_TRUE(sample.reads_right(reader, file, 8, 9));  // two more on either side
  EXPECT_EQ(host.counters().requests, 6U);
  EXPECT_EQ(host.counters().vectors_read, 14U);
}

TEST_P(Prefetching, TheWindowIsBoundedAndSlides) {
  const vecstore::Host host = make_host({own_key("queue_depth=32"), "read.coalesce=false"});
  const SampleFile sample(scratch_ / "rows", 2000, {.dimension = 16});
  const vecstore::File file = sample.open(host);
  vecstore::Reader reader(host);
  const RowList rows = every(2, 1000);
  size_t started = reader.prefetch(file, rows);
  EXPECT_EQ(started, 512U);
  EXPECT_EQ(host.counters().requests, 32U);
  for (size_t done = 0; done < rows.size(); ++done) {
    ASSERT_GT(host.counters().requests, done) << "it was not started before it was asked for";
    EXPECT_TRUE(sample.reads_right(reader, file, rows[done]));
    started += reader.prefetch(file, std::span(rows).subspan(started));
  }
  EXPECT_EQ(host.counters().requests, rows.size());
}

TEST_P(Prefetching, RowsThatAreNeverClaimedMakeWay) {
  const vecstore::Host host = make_host({own_key("queue_depth=4")});
  const SampleFile sample(scratch_ / "rows", 800);
  const vecstore::File file = sample.open(host);
  vecstore::Reader reader(host);
  // Each round leaves one row behind, until they would have filled any window.
  for (int64_t row = 0; row < 800; row += 8) {
    ASSERT_EQ(reader.prefetch(file, row, 1) + reader.prefetch(file, row + 4, 1), 2U);
    ASSERT_EQ(host.counters().requests, static_cast<uint64_t>(row / 4 + 2));
    EXPECT_TRUE(sample.reads_right(reader, file, row + 4));
  }
}

TEST_P(Prefetching, AFullWindowThatIsIgnoredOpensAgain) {
  const vecstore::Host host = make_host({"read.coalesce=false"});
  const SampleFile sample(scratch_ / "rows", 3000, {.dimension = 16});
  const vecstore::File file = sample.open(host);
  vecstore::Reader reader(host);
  ASSERT_EQ(reader.prefetch(file, 0, 600), 512U);
  EXPECT_EQ(reader.prefetch(file, 600, 1), 0U);
  EXPECT_TRUE(sample.reads_right(reader, file, 1000, 2000));
  EXPECT_EQ(reader.prefetch(file, 600, 1), 1U);
}

TEST_P(Prefetching, WithNoQueueToBeHadAReaderStillReads) {
  const vecstore::Host host = make_host({own_key("queues=1")});
  const SampleFile sample(scratch_ / "rows", 100);
  const vecstore::File file = sample.open(host);
  vecstore::Reader holder(host);
  vecstore::Reader other(host);
  ASSERT_EQ(holder.prefetch(file, 0, 1), 1U);
  EXPECT_EQ(other.prefetch(file, 5, 1), 0U);
  EXPECT_TRUE(sample.reads_right(other, file, 5, 90));
  EXPECT_TRUE(sample.reads_right(file));

  EXPECT_TRUE(sample.reads_right(holder, file, 0));
  EXPECT_EQ(other.prefetch(file, 5, 1), 1U) << "a reader with nothing unclaimed keeps no queue";
}

TEST_P(Prefetching, SequentialReadsAreReadAheadOfAndRandomOnesAreNot) {
  const vecstore::Host host = make_host();
  const SampleFile sample(scratch_ / "rows", 800);
  const vecstore::File file = sample.open(host);
  vecstore::Reader reader(host);
  for (int64_t row = 0; row < 600; ++row) ASSERT_TRUE(sample.reads_right(reader, file, row));
  const vs_counters sequential = host.counters();
  EXPECT_LT(sequential.requests, 60U);

  for (const int64_t row : every(37, 20)) ASSERT_TRUE(sample.reads_right(reader, file, row));
  const vs_counters random = host.counters();
  EXPECT_EQ(random.requests - sequential.requests, 20U);
  EXPECT_EQ(random.readahead_bytes, sequential.readahead_bytes);
  EXPECT_EQ(random.readahead_wasted_bytes, random.bytes_read - 620 * sample.row_bytes());
  EXPECT_GT(random.readahead_wasted_bytes, 0U);
  EXPECT_LT(random.readahead_wasted_bytes, random.readahead_bytes * 12 / 100);
}

TEST_P(Prefetching, AnAbandonedSequenceLetsGoOfItsFile) {
  const vecstore::Host host = make_host();
  const SampleFile first(scratch_ / "first", 200), second(scratch_ / "second", 300);
  const vecstore::File kept = second.open(host);
  vecstore::Reader reader(host);
  std::optional<vecstore::File> dropped = first.open(host);
  for (int64_t row = 0; row < 9; ++row) ASSERT_TRUE(first.reads_right(reader, *dropped, row));
  dropped.reset();
  const auto is_open = [&] {
    std::error_code gone;
    return std::ranges::any_of(std::filesystem::directory_iterator("/proc/self/fd"), [&](auto& fd) {
      return std::filesystem::equivalent(fd, first.path(), gone);
    });
  };
  EXPECT_TRUE(is_open());
  for (int64_t row = 0; row < 300; ++row) ASSERT_TRUE(second.reads_right(reader, kept, row));
  EXPECT_FALSE(is_open());
}

TEST_P(Prefetching, AnyMixOfCallsOverSeveralFilesMatchesPread) {
  const vecstore::Host host = make_host({own_key("queue_depth=16"), own_key("queues=3")});
  const SampleFile samples[] = {
      {scratch_ / "a", 500, {.dimension = 1025, .offset_bytes = 4, .stride_bytes = 4104}},
      {scratch_ / "b", 500, {.dimension = 3}}};
  const vecstore::File files[] = {samples[0].open(host), samples[1].open(host)};
  vecstore::Reader reader(host);
  std::mt19937 random(7);
  int64_t next[] = {0, 0};
  for (int step = 0; step < 400; ++step) {
    const size_t which = random() % 2;
    const size_t count = random() % 10 == 0 ? random() % 80 : 1;
    if (random() % 12 == 0 || next[which] + count > 500) next[which] = random() % 400;
    if (random() % 15 == 0) reader.prefetch(files[which], random() % 450, random() % 50);
    if (random() % 15 == 0) reader.prefetch(files[which], samples[which].random_rows(9, step));
    ASSERT_TRUE(samples[which].reads_right(reader, files[which], next[which], count)) << step;
    next[which] += static_cast<int64_t>(count);
  }
}

TEST_P(Prefetching, ARowLostAfterItsPrefetchIsRightOrAnError) {
  const vecstore::Host host = make_host();
  const SampleFile sample(scratch_ / "rows", 100);
  const vecstore::File file = sample.open(host);
  const Bytes expected = sample.expected(90, 1);
  vecstore::Reader reader(host);
  ASSERT_EQ(reader.prefetch(file, 90, 2), 2U);
  ASSERT_TRUE(sample.reads_right(reader, file, 91));
  ASSERT_EQ(truncate(sample.path().c_str(), 4096), 0);
  try {
    Bytes row(sample.row_bytes());
    reader.read(file, 90, 1, row);
    EXPECT_TRUE(row == expected);
  } catch (const vecstore::Error& error) {
    EXPECT_EQ(error.status(), VS_CORRUPT);
  }
}

}  // namespace
}  // namespace vs::test
