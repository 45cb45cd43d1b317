#pragma once

#include <memory>

#include "backend/backends.hpp"
#include "base/executor.hpp"
#include "base/log.hpp"
#include "base/pool.hpp"
#include "config/settings.hpp"
#include "store/metrics.hpp"
#include "store/row_cache.hpp"

namespace vs {

// The working memory of a call, which its host keeps for the next.
class Workspace {
 public:
  virtual ~Workspace() = default;
};

// What everything opened from one vs_host shares. Safe to share between threads.
class Host {
 public:
  // Checks the settings against the plugins' manifests.
  Host(Settings settings, Log log, Executor::Lent executor)
      : settings_(std::move(settings)),
        log_(log),
        executor_(executor),
        backends_({settings_, log_, executor_, counters_}) {}

  const Settings& settings() const { return settings_; }
  const Log& log() const { return log_; }
  Executor& executor() { return executor_; }
  Counters& counters() { return counters_; }
  MetricsRegistry& metrics() { return metrics_; }
  Backends& backends() { return backends_; }
  RowCache& row_cache() { return row_cache_; }
  // Holds only search/searcher.hpp's searchers.
  Pool<Workspace>& idle_searchers() { return idle_searchers_; }

 private:
  Counters counters_;
  MetricsRegistry metrics_;
  Settings settings_;
  Log log_;
  Executor executor_;
  Backends backends_;
  RowCache row_cache_;
  Pool<Workspace> idle_searchers_;
};

}  // namespace vs
