#pragma once

#include "backend/counters.hpp"
#include "base/executor.hpp"
#include "base/log.hpp"
#include "config/settings.hpp"

namespace vs {

// The parts of a host that its backends use. They outlive the backends.
struct Environment {
  const Settings& settings;
  const Log& log;
  Executor& executor;
  Counters& counters;
};

}  // namespace vs
