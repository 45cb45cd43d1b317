// Replaces operator new, to count allocations and to fail each in turn.
#include <cstdlib>
#include <cstring>
#include <new>

#include "support/guest.hpp"
#include "support/sample_file.hpp"
#include "support/scratch_dir.hpp"

namespace {

thread_local uint64_t allocation_count = 0;
thread_local uint64_t first_failure = UINT64_MAX;
thread_local uint64_t last_failure = UINT64_MAX;

void* allocate(size_t bytes) noexcept {
  ++allocation_count;
  if (allocation_count >= first_failure && allocation_count <= last_failure) return nullptr;
  return std::malloc(bytes);
}

}  // namespace

#pragma GCC visibility push(default)
void* operator new(size_t bytes) {
  void* memory = allocate(bytes);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void* operator new(size_t bytes, const std::nothrow_t&) noexcept { return allocate(bytes); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
#pragma GCC visibility pop

namespace vs::test {
namespace {

// Uses the C functions alone, so that every allocation is the library's.
class Allocation : public testing::Test {
 protected:
  static constexpr size_t kRowBytes = 4096;

  void close_all() {
    vs_reader_close(std::exchange(reader_, nullptr));
    vs_file_close(std::exchange(file_, nullptr));
    vs_host_close(std::exchange(host_, nullptr));
  }

  bool is_right(size_t place, int64_t row) const {
    return std::memcmp(&target_[place * kRowBytes], &contents_[row * kRowBytes], kRowBytes) == 0;
  }

  vs_status open_all(const char* config) {
    const vs_host_options options = {.size = sizeof options, .config_text = config};
    const vs_file_options layout = {sizeof layout, 1024, 0, 0, -1, VS_F32};
    vs_status status = vs_host_open(&options, &host_, &error_);
    if (status == VS_OK)
      status = vs_file_open(host_, sample_.path().c_str(), &layout, &file_, &error_);
    return status == VS_OK ? vs_reader_open(host_, &reader_, &error_) : status;
  }

  // Goes on after a failure, since the handles must stay usable. Returns the last one.
  vs_status read_in_every_way() {
    vs_status worst = VS_OK;
    const auto succeeds = [&](vs_status status) {
      if (status != VS_OK) worst = status;
      return status == VS_OK;
    };
    if (succeeds(vs_file_read(file_, rows_.data(), rows_.size(), target_.data(), &error_))) {
      for (size_t i = 0; i < rows_.size(); ++i) wrong_rows_ += is_right(i, rows_[i]) ? 0 : 1;
    }
    succeeds(vs_reader_prefetch_rows(reader_, file_, rows_.data(), 20, nullptr, &error_));
    for (int64_t row = 0; row < 70; ++row) {
      if (succeeds(vs_reader_read(reader_, file_, row, 1, target_.data(), &error_))) {
        wrong_rows_ += is_right(0, row) ? 0 : 1;
      }
    }
    const auto ignore = [](void*, const vs_rows*) { return 0; };
    succeeds(vs_file_scan(file_, 0, 300, ignore, nullptr, &error_));
    return worst;
  }

  // Fails the first allocation of the body, then the second, and so on until there is none left.
  void sweep(bool for_good, const std::function<vs_status()>& body) {
    const Resources before = Resources::now();
    uint64_t failing = 0;
    do {
      allocation_count = 0;
      first_failure = ++failing;
      last_failure = for_good ? UINT64_MAX : failing;
      const vs_status status = body();
      close_all();
      first_failure = UINT64_MAX;
      ASSERT_TRUE(status == VS_OK || status == VS_NO_MEMORY || error_.os_errno == ENOMEM)
          << "allocation " << failing << ": " << error_.message;
    } while (allocation_count >= failing);
    EXPECT_GT(failing, 50U);
    EXPECT_TRUE(Resources::now() == before);
  }

  ScratchDir scratch_;
  SampleFile sample_{scratch_ / "rows", 1500};
  Bytes contents_ = sample_.expected(0, 1500);
  RowList rows_ = every(3, 40);
  Bytes target_ = Bytes(500 * kRowBytes);
  int wrong_rows_ = 0;
  vs_host* host_ = nullptr;
  vs_file* file_ = nullptr;
  vs_reader* reader_ = nullptr;
  vs_error error_{};
};

TEST_F(Allocation, EachFailureWhileReadingIsAnErrorThatLeavesNothingBehind) {
  const auto open_and_read = [&] {
    const vs_status status = open_all("backend = {plugin_dirs = [], direct = 'off'}");
    return status == VS_OK ? read_in_every_way() : status;
  };
  sweep(false, open_and_read);
  sweep(true, open_and_read);
  EXPECT_EQ(wrong_rows_, 0);
}

TEST_F(Allocation, EachFailureWhileLoadingAPluginIsAnErrorThatLeavesNothingBehind) {
  sweep(false,
        [&] { return open_all("[backend]\norder = ['somebodys', 'pread']\npread.threads = 1"); });
}

TEST_F(Allocation, ReadsDoNotAllocate) {
  ASSERT_EQ(open_all("backend.order = 'builtin'"), VS_OK);
  const auto allocations_of = [&](const auto& body) {
    body();
    const uint64_t before = allocation_count;
    body();
    return allocation_count - before;
  };
  const RowList rows = every(3, 500);
  EXPECT_LE(allocations_of([&] { vs_file_read(file_, rows.data(), 500, target_.data(), nullptr); }),
            16U);
  EXPECT_EQ(allocations_of([&] {
              for (int64_t row = 0; row < 1000; ++row) {
                if (row % 100 == 0) vs_reader_prefetch(reader_, file_, row, 10, nullptr, nullptr);
                vs_reader_read(reader_, file_, row, 1, target_.data(), nullptr);
              }
            }),
            0U);
  close_all();
}

}  // namespace
}  // namespace vs::test
