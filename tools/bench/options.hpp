// The flags of the four benchmarks, and their entry points.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "cli/frame/command.hpp"

namespace vs::cli::bench {

// States of the page cache, as --cache spells them.
constexpr const char* kCold = "cold";
constexpr const char* kWarm = "warm";
constexpr const char* kMixed = "mixed";
constexpr const char* kAsIs = "as-is";

struct Options {
  CommonOptions common;
  std::vector<std::string> contenders;  // empty for the benchmark's own
  std::string path;                     // empty to generate data

  std::string directory = ".";
  std::optional<uint64_t> rows;
  uint32_t dimension = 1024;

  double seconds = 0.5;
  std::vector<std::string> caches = {kCold};
  std::vector<uint32_t> batches = {1};

  std::vector<uint32_t> row_bytes = {0};  // 0 for the file's own rows
  std::vector<uint32_t> callers;

  std::string queries;  // empty to use stored rows
  std::string truth;    // empty to compute it
  std::string plot;
  uint32_t k = 10;
  std::optional<uint64_t> limit;
  std::vector<int32_t> efs = {-1};  // in these three, -1 stands for the configured value
  std::vector<double> epsilons = {-1};
  std::vector<double> oversamples = {-1};

  std::vector<double> rates;  // empty to search for the highest
  uint32_t handlers = 32;
  uint32_t in_flight = 1;  // of each handler; 1 for blocking calls
  uint32_t queue_length = 32;
  double max_p99_ms = 50;
  double max_shed_percent = 0.1;
};

void run_read(const Options& given);
void run_scan(const Options& given);
void run_search(const Options& given);
void run_load(const Options& given);

}  // namespace vs::cli::bench
