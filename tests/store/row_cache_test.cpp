// The cache of rows that are read direct.
#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>
#include <thread>

#include "config/load.hpp"
#include "store/row_stream.hpp"
#include "support/guest.hpp"
#include "support/sample_file.hpp"
#include "support/scratch_dir.hpp"

namespace vs::test {
namespace {

// 2 MiB of log hold 1,040 of these rows.
class Shard : public testing::Test {
 protected:
  using Row = std::array<uint64_t, 250>;

  // As a stream does. Returns how many were hits.
  int ask(uint64_t first_key, int count) {
    int hits = 0;
    for (uint64_t key = first_key; key < first_key + count; ++key) {
      Row row{};
      Row found{};
      row.fill(key);
      if (shard_.copy(CacheKey(key), std::as_writable_bytes(std::span(found)))) {
        EXPECT_EQ(found, row);
        ++hits;
      } else {
        shard_.offer(CacheKey(key), std::as_bytes(std::span(row)));
      }
    }
    return hits;
  }

  CacheShard shard_{4 * kMiB, sizeof(Row)};
};

TEST_F(Shard, TakesEveryRowWhileThereIsRoomAndNoMoreThanFit) {
  EXPECT_EQ(ask(1, 1000), 0);
  EXPECT_GE(ask(1, 1000), 995);
  for (int round = 0; round < 4; ++round) EXPECT_LE(ask(1, 3000), 1040);
  shard_.set_limit(kMiB);
  EXPECT_EQ(ask(1, 3000) + ask(1, 3000), 0);
}

TEST_F(Shard, RowsThatAreReadOncePushNothingOut) {
  ask(1, 1100);
  const int before = ask(500, 500);
  ask(10'000, 20'000);
  EXPECT_GT(before, 490);
  EXPECT_GT(ask(500, 500), 490);
}

TEST_F(Shard, HotRowsStayWhileOthersComeAndGo) {
  ask(1, 100);
  int hot_hits = 0;
  for (uint64_t first = 1000; first < 11'000; first += 50) {
    ask(first, 50);
    ask(first, 50);
    ASSERT_GE(ask(first, 50), 40);
    hot_hits += ask(1, 100);
  }
  EXPECT_GT(hot_hits, 200 * 98);
}

class CachedRows : public testing::Test {
 protected:
  static constexpr uint32_t kRowBytes = 4096;
  static constexpr int kRowCount = 1000;

  void SetUp() override {
    const std::string reason = why_unusable("builtin", true, sample_.path());
    if (!reason.empty()) GTEST_SKIP() << reason;
    for (size_t row = 0; row < kRowCount; ++row) {
      checksums_.push_back(row_checksum({&contents_[row * kRowBytes], kRowBytes}));
    }
  }

  static std::shared_ptr<Host> make_host(Strings overrides) {
    overrides.emplace_back("backend.plugin_dirs=[]");
    return std::make_shared<Host>(load_settings({.overrides = overrides}), Log{}, Executor::Lent{});
  }

  std::shared_ptr<RowFile> open(std::shared_ptr<Host> host,
                                FileRole role = FileRole::kSegment) const {
    constexpr uint64_t kFarTooLargeBytes = kMiB * kGiB;
    return RowFile::open(std::move(host), File::open(sample_.path(), O_RDONLY), layout_,
                         {role, checksums_, kFarTooLargeBytes});
  }

  // Checks every row.
  uint64_t requests_for(const RowFile& file, const RowList& rows) const {
    size_t right = 0;
    const ReadStats stats = visit_rows(
        file.host(), rows.size(),
        [&](uint64_t i) {
          return RowRef{&file, static_cast<uint64_t>(rows[i]), i};
        },
        [&](uint64_t i, const std::byte* data) {
          right += std::memcmp(data, &contents_[rows[i] * kRowBytes], kRowBytes) == 0 ? 1 : 0;
        });
    EXPECT_EQ(right, rows.size());
    EXPECT_EQ(stats.vectors_read, rows.size());
    return stats.requests;
  }

  ScratchDir scratch_;
  SampleFile sample_{scratch_ / "rows", kRowCount};
  Bytes contents_ = sample_.expected(0, kRowCount);
  RowLayout layout_ = {VS_F32, 1024, kRowCount, 0, kRowBytes};
  std::vector<uint32_t> checksums_;
  const RowList some_ = every(20, 10);
};

TEST_F(CachedRows, AreReadOnceUntilTheirFileIsEvicted) {
  const auto file = open(make_host({"backend.memory_budget=8MiB"}));
  EXPECT_EQ(requests_for(*file, some_), 10U);
  EXPECT_EQ(requests_for(*file, some_), 0U);
  EXPECT_EQ(requests_for(*file, every(20, 15)), 5U);
  file->evict();
  EXPECT_EQ(requests_for(*file, some_), 10U);
}

TEST_F(CachedRows, AreThoseOfSegmentsUnlessDirectReadsWereAskedForWithoutABudget) {
  const auto is_cached = [&](const Strings& overrides, FileRole role = FileRole::kSegment) {
    const auto file = open(make_host(overrides), role);
    requests_for(*file, some_);
    return requests_for(*file, some_) == 0;
  };
  EXPECT_TRUE(is_cached({}));
  EXPECT_TRUE(is_cached({"backend.direct=on", "backend.memory_budget=8MiB"}));
  EXPECT_FALSE(is_cached({"backend.direct=on"}));
  EXPECT_FALSE(is_cached({"backend.order=builtin"}));
  EXPECT_FALSE(is_cached({"backend.memory_budget=3MiB"}));
  EXPECT_FALSE(is_cached({}, FileRole::kForeign));
  EXPECT_FALSE(is_cached({}, FileRole::kScratch));
}

TEST_F(CachedRows, AreReadAgainIfTheKernelHasTakenTheirPages) {
  const auto file = open(make_host({"backend.memory_budget=8MiB"}));
  requests_for(*file, some_);
  const auto place = reinterpret_cast<uintptr_t>(file->locate_cached(100) + kRowBytes - 1);
  ASSERT_EQ(madvise(reinterpret_cast<void*>(round_down(place, page_bytes())), 1, MADV_DONTNEED), 0);
  EXPECT_GE(requests_for(*file, some_), 1U);
  EXPECT_EQ(requests_for(*file, some_), 0U);
}

TEST_F(CachedRows, MakeWayForAFileThatFitsTheBudget) {
  const auto host = make_host({"backend.memory_budget=5MiB"});
  const auto file = open(host);
  requests_for(*file, some_);
  const auto small = RowFile::open(host, File::open(sample_.path(), O_RDONLY), layout_, {});
  EXPECT_EQ(small->direct(), VS_DIRECT_OFF);
  EXPECT_EQ(requests_for(*file, some_) + requests_for(*file, some_), 20U);
}

TEST_F(CachedRows, StayWithTheParentOfAFork) {
  const auto file = open(make_host({"backend.memory_budget=8MiB"}));
  requests_for(*file, some_);
  in_child([&] {
    EXPECT_EQ(requests_for(*file, some_), 10U);
    EXPECT_EQ(requests_for(*file, some_), 0U);
  });
  EXPECT_EQ(requests_for(*file, some_), 0U);
}

using ConcurrentCachedRows = CachedRows;

TEST_F(ConcurrentCachedRows, AreRightWhileThreadsPushEachOthersOut) {
  const auto file = open(make_host({"backend.memory_budget=4MiB"}));
  std::vector<std::jthread> threads(4);
  for (size_t thread = 0; thread < threads.size(); ++thread) {
    threads[thread] = std::jthread([&, thread] {
      for (size_t round = 0; round < 10; ++round) {
        requests_for(*file, sample_.random_rows(150, 10 * thread + round));
      }
    });
  }
}

}  // namespace
}  // namespace vs::test
