#pragma once

#include <chrono>
#include <string>

#include "base/function_ref.hpp"

namespace vs::cli {

struct ChildResult {
  std::string output;   // what the work returned
  std::string failure;  // empty if it did; else "was killed by SIGSYS (...)", or what it threw
  int signal_number = 0;
  bool timed_out = false;
};

// Runs work that may crash or hang in a forked child, which is killed once `limit` has passed. The
// caller must not have started threads.
ChildResult run_in_child(std::chrono::seconds limit, FunctionRef<std::string()> work);

}  // namespace vs::cli
