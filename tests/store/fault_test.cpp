// Faults under the host's own reads, and under several threads at once.
#include <cerrno>
#include <thread>

#include "support/guest.hpp"
#include "support/sample_file.hpp"
#include "support/scratch_dir.hpp"
#include "support/seam.hpp"

namespace vs::test {
namespace {

class HostFaults : public testing::Test {
 protected:
  void require(const std::string& backend) {
    const std::string reason = why_unusable(backend, true, sample_.path());
    if (!reason.empty()) GTEST_SKIP() << reason;
  }
  void SetUp() override { require("builtin"); }

  // Compares with bytes that were read before any fault was injected.
  bool reads_right(const vecstore::File& file) const {
    Bytes bytes(expected_.size());
    file.read(rows_, bytes);
    return bytes == expected_;
  }

  ScratchDir scratch_;
  SampleFile sample_{scratch_ / "rows", 60, {.dimension = 5000, .offset_bytes = 100}};
  RowList rows_ = every(3, 20);
  Bytes expected_ = sample_.expected(rows_);
};

TEST_F(HostFaults, ShortAndInterruptedReadsResume) {
  for (const bool direct : {true, false}) {
    const vecstore::Host host = host_of("builtin", direct);
    const vecstore::File file = sample_.open(host);
    for (const seam::Fault fault : {seam::Fault{.os_errno = seam::kShorten, .for_good = true},
                                    seam::Fault{.os_errno = EINTR, .first = 3}}) {
      const uint64_t retries = host.counters().retries;
      const seam::Injection injection(fault);
      EXPECT_TRUE(reads_right(file));
      EXPECT_GT(host.counters().retries, retries);
    }
  }
}

TEST_F(HostFaults, ADeviceErrorIsNotBlamedOnTheBackend) {
  require("pread");
  if (IsSkipped()) return;
  const vecstore::Host host = host_with({"backend.order=pread"});
  const vecstore::File file = sample_.open(host);
  {
    const seam::Injection injection({.os_errno = EIO, .for_good = true});
    const vecstore::Error error = error_of([&] { reads_right(file); });
    EXPECT_EQ(error.status(), VS_IO_ERROR);
    EXPECT_HAS(error.what(), sample_.path() + ": cannot read bytes");
  }
  EXPECT_TRUE(reads_right(file));
  EXPECT_STREQ(file.info().backend, "pread");
}

using ConcurrentFallback = HostFaults;

TEST_F(ConcurrentFallback, EightThreadsChangeBackendsOnce) {
  require("io_uring");
  if (IsSkipped()) return;
  const vecstore::Host host =
      host_with({"backend.order=io_uring", "backend.io_uring.queue_depth=4"});
  const vecstore::File file = sample_.open(host);
  const seam::Injection injection(
      {.site = seam::Site::kCompletion, .os_errno = EIO, .first = 50, .for_good = true});
  std::vector<std::jthread> threads(8);
  for (std::jthread& thread : threads) {
    thread = std::jthread([&] { EXPECT_TRUE(reads_right(file) && reads_right(file)); });
  }
  threads.clear();
  EXPECT_STREQ(file.info().backend, "builtin");
  EXPECT_EQ(host.counters().fallbacks, 1U);
}

}  // namespace
}  // namespace vs::test
