#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/executor.hpp"
#include "base/function_ref.hpp"
#include "base/pages.hpp"
#include "base/progress.hpp"
#include "config/settings.hpp"
#include "search/index.hpp"

namespace vs {

// The rows to index, numbered from 0, and where they go. Both callbacks run on the calling thread.
struct BuildJob {
  IndexShape shape;  // at least one row; all are finite
  vs_dtype dtype;
  IndexSettings settings;
  uint64_t memory_budget_bytes;
  Workers workers;
  Progress progress;
  // Copies the listed rows, which ascend, back to back into `target`. Each row is asked for about
  // twice: once in a sequential pass, and once scattered.
  FunctionRef<void(std::span<const uint32_t> rows, std::byte* target)> gather;
  // Gets every row once, in the order in which they are to be stored, back to back in `data`.
  FunctionRef<void(std::span<const uint32_t> rows, const std::byte* data)> place;
};

// Chooses the order of the rows and returns the image of their index, in which rows are numbered in
// that order. The result does not depend on the number of workers.
Pages build_index(const BuildJob& job);

}  // namespace vs
