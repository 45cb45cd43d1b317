// Looking at the library from the process that embeds it.
#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <string>
#include <vecstore/vecstore.hpp>
#include <vector>

#define EXPECT_HAS(text, part) EXPECT_PRED_FORMAT2(testing::IsSubstring, part, text)

namespace vs::test {

using Strings = std::vector<std::string>;

vecstore::Host host_with(Strings overrides);
// That backend or an error.
vecstore::Host host_of(const std::string& backend, bool direct, Strings overrides = {});
vecstore::BackendReport report_of(const vecstore::Host& host, const std::string& backend);

// Why this machine cannot read the file that way; "" if it can. Asked in a child process, so that
// nothing is loaded into this one.
std::string why_unusable(const std::string& backend, bool direct, const std::string& path);

// What the body throws. Not throwing fails the test.
vecstore::Error error_of(const std::function<void()>& body);

// Runs the body in a forked child, whose failures, crashes and hangs fail the test.
void in_child(const std::function<void()>& body);

struct Resources {
  int descriptors;
  int threads;
  int kernel_queues;  // mappings of io_uring rings and AIO contexts

  static Resources now();
  bool operator==(const Resources&) const = default;
};

// The lines of /proc/self/maps that contain `part`.
int count_mappings(const std::string& part);

}  // namespace vs::test
