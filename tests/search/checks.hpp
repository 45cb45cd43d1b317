// What the tests of rerank and of search both check.
#pragma once

#include <gtest/gtest.h>

#include <optional>
#include <string>
#include <vecstore/vecstore.hpp>

namespace vs::test {

inline vecstore::Host host_with(std::vector<std::string> overrides) {
  return vecstore::Host({.overrides = std::move(overrides)});
}

// A test for each backend, skipped where it cannot run.
class OnEachBackend : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    const auto report = vecstore::Host().probe(GetParam(), VECSTORE_BUILD_DIR "/CMakeCache.txt");
    if (report.state != VS_BACKEND_USABLE) GTEST_SKIP() << report.reason;
  }

  static vecstore::Host host(const std::string& setting = "search.overlap=true") {
    return host_with(
        {std::string("backend.order=") + GetParam(), "backend.fallback=false", setting});
  }
};

inline auto backends() { return testing::Values("io_uring", "libaio", "pread", "mmap"); }
inline std::string backend_name(const testing::TestParamInfo<const char*>& info) {
  return info.param;
}

template <class Call>
void expect_error(vs_status status, const std::string& text, Call call) {
  try {
    call();
    ADD_FAILURE() << "no error with \"" << text << '"';
  } catch (const vecstore::Error& error) {
    EXPECT_EQ(error.status(), status) << error.what();
    EXPECT_NE(std::string(error.what()).find(text), std::string::npos) << error.what();
  }
}

}  // namespace vs::test
