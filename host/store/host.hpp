#pragma once

#include <memory>

#include "base/executor.hpp"
#include "base/log.hpp"
#include "config/settings.hpp"

namespace vs {

// What everything opened from one vs_host shares. Safe to share between threads.
class Host {
 public:
  Host(Settings settings, Log log, Executor::Lent executor);
  ~Host();

  const Settings& settings() const { return settings_; }
  const Log& log() const { return log_; }
  Executor& executor() { return executor_; }

 private:
  Settings settings_;
  Log log_;
  Executor executor_;
};

}  // namespace vs
