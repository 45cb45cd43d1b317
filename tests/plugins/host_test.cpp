// Faults under the real backends, seen through the public API: the right bytes or a clear error.

#include <vecstore/vecstore.h>

#include <fcntl.h>
#include <sys/time.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <optional>
#include <random>

#include "plugins/variants.hpp"

namespace vs::test {
namespace {

using seam::Fault;
using seam::Site;

// Rows are long enough to be cut short, and too far apart to share a request.
constexpr uint32_t kDimension = 9001;
constexpr uint64_t kStrideBytes = 20'011;
constexpr int64_t kRowCount = 64;
constexpr uint8_t kCanary = 0x5C;

const std::vector<uint8_t>& content() {
  static const std::vector<uint8_t> bytes = [] {
    std::vector<uint8_t> random(kRowCount * kStrideBytes);
    std::ranges::generate(random, std::minstd_rand());
    return random;
  }();
  return bytes;
}

// A host and one file. After its constructor it allocates nothing, so every allocation that the
// seam sees is the library's.
class Embedder {
 public:
  Embedder(const Variant& variant, std::string path, bool fallback) : path_(std::move(path)) {
    std::string config = cat("[backend]\norder = ['", variant.backend,
                             "']\nfallback = ", fallback ? "true" : "false", "\ndirect = '",
                             variant.direct ? "on" : "off", "'\n[backend.", variant.backend,
                             "]\nqueue_depth = 16\n");
    if (!variant.option.empty()) config += cat(variant.option, " = ", variant.value);
    vs_host_options options;
    vs_host_options_init(&options, sizeof options);
    options.config_text = config.c_str();
    EXPECT_EQ(vs_host_open(&options, &host_, &error), VS_OK) << error.message;
  }
  Embedder(const Embedder&) = delete;
  Embedder& operator=(const Embedder&) = delete;
  ~Embedder() {
    vs_file_close(file_);
    vs_host_close(host_);
  }

  vs_status open() {
    vs_file_options options;
    vs_file_options_init(&options, sizeof options);
    options.dimension = kDimension;
    options.dtype = VS_U8;
    options.stride_bytes = kStrideBytes;
    if (file_ != nullptr) return VS_OK;
    vs_file* file = nullptr;
    const vs_status status = vs_file_open(host_, path_.c_str(), &options, &file, &error);
    if (status == VS_OK) file_ = file;
    return status;
  }

  bool is_served_by(const std::string& backend) {
    vs_file_info info{.size = sizeof info};
    return vs_file_describe(file_, &info, &error) == VS_OK && backend == info.backend;
  }

  vs_status read(std::span<const int64_t> rows) {
    std::memset(output.data(), 0, rows.size() * kDimension);
    const vs_status status = vs_file_read(file_, rows.data(), rows.size(), output.data(), &error);
    for (size_t i = 0; i < rows.size() && status == VS_OK; ++i) {
      check(rows[i], &output[i * kDimension]);
    }
    return status;
  }

  // Prefetches all the rows and claims the first, so that closing finds the others in flight.
  vs_status prefetch_and_leave(std::span<const int64_t> rows) {
    return with_reader([&](vs_reader* reader) {
      vs_status status =
          vs_reader_prefetch_rows(reader, file_, rows.data(), rows.size(), nullptr, &error);
      if (status == VS_OK)
        status = vs_reader_read(reader, file_, rows[0], 1, output.data(), &error);
      if (status == VS_OK) check(rows[0], output.data());
      return status;
    });
  }

  // Stops when `keep_going` returns false.
  vs_status visit(std::span<const int64_t> rows, FunctionRef<bool()> keep_going) {
    auto on_row = [&](uint64_t position, const void* vector) {
      check(rows[position], vector);
      return keep_going() ? 0 : 1;
    };
    const vs_row_fn callback = [](void* context, uint64_t position, const void* vector) {
      return (*static_cast<decltype(on_row)*>(context))(position, vector);
    };
    std::ranges::fill(files_, file_);
    return with_reader([&](vs_reader* reader) {
      return vs_reader_visit(reader, files_.data(), rows.data(), rows.size(), callback, &on_row,
                             &error);
    });
  }

  vs_error error{};
  std::vector<uint8_t> output = std::vector<uint8_t>(kRowCount * kDimension);
  int wrong_rows = 0;

 private:
  void check(int64_t row, const void* vector) {
    wrong_rows += std::memcmp(vector, &content()[row * kStrideBytes], kDimension) != 0;
  }

  vs_status with_reader(FunctionRef<vs_status(vs_reader*)> body) {
    vs_reader* reader = nullptr;
    if (const vs_status status = vs_reader_open(host_, &reader, &error)) return status;
    const vs_status status = body(reader);
    vs_reader_close(reader);
    return status;
  }

  std::string path_;
  vs_host* host_ = nullptr;
  vs_file* file_ = nullptr;
  std::array<vs_file*, kRowCount> files_{};
};

class ThroughTheHost : public VariantTest {
 protected:
  void SetUp() override {
    VariantTest::SetUp();
    File::open(path_, O_WRONLY | O_CREAT).write_at(0, std::as_bytes(std::span(content())));
    for (int64_t i = 0; i < kRowCount; ++i) rows_.push_back(i * 37 % kRowCount);
    before_ = Resources::now();
  }

  void TearDown() override { EXPECT_EQ(Resources::settled(before_), before_); }

  vs_status work(Embedder& embedder) {
    vs_status status = embedder.open();
    if (status == VS_OK) status = embedder.read(std::span(rows_).first(4));
    if (status == VS_OK) status = embedder.prefetch_and_leave(std::span(rows_).last(3));
    return status;
  }

  // Returns whether the fault fired.
  bool attempt(Embedder& embedder, const Fault& fault, bool fallback) {
    std::optional<seam::Injection> injection(fault);
    const vs_status status = work(embedder);
    const bool fired = injection->fired();
    injection.reset();

    const std::string message = embedder.error.message;
    if (status != VS_OK) {
      EXPECT_TRUE(fired && fault.os_errno != seam::kShorten) << message;
      EXPECT_TRUE(status == VS_IO_ERROR || status == VS_UNAVAILABLE || status == VS_NO_MEMORY)
          << status << ": " << message;
      EXPECT_MENTIONS(message, status == VS_NO_MEMORY ? "memory" : path_);
      // The host's own reads have no completions, so it always has a way out of these.
      EXPECT_FALSE(fallback && fault.site == Site::kCompletion) << message;
    }
    // The fault is over, and has left nothing behind that spoils the next call.
    const vs_status later = work(embedder);
    EXPECT_TRUE(later == VS_OK || (!fallback && later == VS_UNAVAILABLE)) << embedder.error.message;
    EXPECT_EQ(embedder.wrong_rows, 0);
    return fired;
  }

  // Each attempt has a new host, so opening the file is swept along with the reads.
  uint64_t sweep_from_the_start(const Fault& fault, bool fallback) {
    return sweep(fault, [&](const Fault& next) {
      Embedder embedder(GetParam(), path_, fallback);
      return attempt(embedder, next, fallback);
    });
  }

  // Keeps the host for as long as the backend serves it, because closing one can take a while.
  uint64_t sweep_in_service(const Fault& fault, bool fallback) {
    std::optional<Embedder> embedder;
    return sweep(fault, [&](const Fault& next) {
      if (!embedder || !embedder->is_served_by(GetParam().backend) || work(*embedder) != VS_OK) {
        EXPECT_EQ(work(embedder.emplace(GetParam(), path_, fallback)), VS_OK);
      }
      return attempt(*embedder, next, fallback);
    });
  }

  std::string path_ = scratch_ / "rows";
  std::vector<int64_t> rows_;
  Resources before_;
};

TEST_P(ThroughTheHost, SystemCallsFailFromTheStart) {
  EXPECT_GT(sweep_from_the_start({Site::kCall, EIO, 1, false}, true), 1U);
  EXPECT_GT(sweep_from_the_start({Site::kCall, EIO, 1, true}, false), 1U);
}

TEST_P(ThroughTheHost, SystemCallsAndCompletionsFailInService) {
  uint64_t fired = 0;
  for (const Site site : {Site::kCall, Site::kCompletion}) {
    for (const bool for_good : {false, true}) {
      for (const int os_errno : {seam::kShorten, EINTR, EAGAIN, EIO}) {
        fired += sweep_in_service({site, os_errno, 1, for_good}, false);
      }
    }
    fired += sweep_in_service({site, EIO, 1, true}, true);
  }
  EXPECT_GT(fired, 8U);
}

TEST_P(ThroughTheHost, AllocationsFail) {
  EXPECT_GT(sweep_from_the_start({Site::kAllocation, ENOMEM, 1, false}, false), 10U);
  sweep_in_service({Site::kAllocation, ENOMEM, 1, true}, true);
}

TEST_P(ThroughTheHost, ReadsSurviveASignalEveryMillisecond) {
  static std::atomic<int> signals;
  signals = 0;
  struct sigaction action {};  // without SA_RESTART
  action.sa_handler = [](int) { ++signals; };
  sigaction(SIGALRM, &action, nullptr);
  itimerval timer{{0, 1000}, {0, 1000}};
  setitimer(ITIMER_REAL, &timer, nullptr);
  Embedder embedder(GetParam(), path_, false);
  vs_status status = embedder.open();
  while (status == VS_OK && signals < 100) status = embedder.read(rows_);
  timer = {};
  setitimer(ITIMER_REAL, &timer, nullptr);
  EXPECT_EQ(status, VS_OK) << embedder.error.message;
  EXPECT_EQ(embedder.wrong_rows, 0);
}

INSTANTIATE_TEST_SUITE_P(Backends, ThroughTheHost,
                         testing::Values(Variant{"io_uring", true}, Variant{"io_uring", false},
                                         Variant{"libaio", true}, Variant{"pread", true},
                                         Variant{"pread", false}, Variant{"mmap"}),
                         variant_name);

// Some reads have been reaped and delivered, and the device still holds others.
class AbortedBatch : public ThroughTheHost {
 protected:
  void abort_by(FunctionRef<bool()> aborting, vs_status expected) {
    Embedder embedder(GetParam(), path_, false);
    ASSERT_EQ(embedder.open(), VS_OK) << embedder.error.message;
    seam::Stall stall;
    const vs_status status = embedder.visit(rows_, [&] { return stall.has_held() && aborting(); });
    broken_.reset();
    std::ranges::fill(embedder.output, kCanary);
    EXPECT_EQ(status, expected) << embedder.error.message;
    EXPECT_TRUE(stall.has_held());
    EXPECT_EQ(stall.finish(), 0U) << "the call has returned with reads in flight";
    EXPECT_EQ(std::ranges::count(embedder.output, kCanary), std::ssize(embedder.output));

    std::ranges::reverse(rows_);
    EXPECT_EQ(embedder.read(rows_), VS_OK) << embedder.error.message;
    EXPECT_EQ(embedder.wrong_rows, 0);
  }

  std::optional<seam::Injection> broken_;
};

TEST_P(AbortedBatch, ByTheCaller) {
  abort_by([] { return false; }, VS_CANCELLED);
}

// Leaves out sqpoll: a polled ring that cannot be entered may leak its arena instead of draining.
using BrokenBatch = AbortedBatch;

TEST_P(BrokenBatch, BySystemCallsThatFail) {
  abort_by(
      [&] {
        if (!broken_) broken_.emplace(Fault{Site::kCall, EIO, 1, true});
        return true;
      },
      GetParam().asynchronous() ? VS_UNAVAILABLE : VS_IO_ERROR);
}

INSTANTIATE_TEST_SUITE_P(Backends, AbortedBatch, testing::ValuesIn(overlapping_variants()),
                         variant_name);
INSTANTIATE_TEST_SUITE_P(Backends, BrokenBatch,
                         testing::Values(Variant{"io_uring", true}, Variant{"libaio", true},
                                         Variant{"pread", true}),
                         variant_name);

}  // namespace
}  // namespace vs::test
