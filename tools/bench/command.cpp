#include "bench/command.hpp"

#include <vecstore/vecstore.h>

#include "bench/options.hpp"

namespace vs::cli {
namespace bench {
namespace {

constexpr int64_t kMaxRows = 1'000'000'000;
constexpr int64_t kMaxBatch = 1'000'000;
constexpr int64_t kMaxThreads = 1024;

void declare_seconds(Arguments& arguments, Options& options, const std::string& help) {
  arguments.real("--seconds", options.seconds, 0.001, 3600, help);
}

void declare_scan(Arguments& arguments, Options& options) {
  arguments.text("PATH", "PATH", options.path,
                 "A vector file or a collection (default: generated)");
  declare_seconds(arguments, options, "Time for each line of the table (default: 0.5)");
}

void declare_read(Arguments& arguments, Options& options) {
  options.batches = {400};
  options.caches = {kCold, kWarm, kMixed};
  declare_scan(arguments, options);
  arguments.integer("--row-bytes", options.row_bytes, 4, 4 * VS_MAX_DIMENSION,
                    "Read the file as raw rows of these sizes (default: its own rows)");
  arguments.integer("--batch", options.batches, 1, kMaxBatch, "Rows in a call (default: 400)");
  arguments.integer("--callers", options.callers, 1, kMaxThreads,
                    "Threads that read at once (default: --threads, else 1,4,32)");
  arguments.choice("--cache", options.caches, {kCold, kWarm, kMixed, kAsIs},
                   "State of the page cache; may be repeated (default: cold, warm and mixed)");
}

void declare_queries(Arguments& arguments, Options& options) {
  arguments.text("DIR", "DIR", options.path, "A collection (default: generated)");
  arguments.text("QUERIES", "QUERIES", options.queries, "A file of vectors (default: stored rows)");
  arguments.integer("-k", options.k, 1, VS_MAX_K, "Results for each query (default: 10)");
  arguments.integer("--limit", options.limit, 1, kMaxRows, "Use at most this many queries");
  arguments.choice("--cache", options.caches, {kCold, kWarm, kAsIs},
                   "State of the page cache; may be repeated (default: cold)");
  arguments.text("--plot", "FILE", options.plot, "Draw the results as SVG");
}

void declare_search(Arguments& arguments, Options& options) {
  declare_queries(arguments, options);
  arguments.text("--truth", "FILE", options.truth, "Each query's true ids (default: computed)");
  arguments.integer("--batch", options.batches, 1, kMaxBatch, "Queries in a call (default: 1)");
  arguments.integer("--ef", options.efs, 0, VS_MAX_K, "Values of search.ef to try");
  arguments.real("--epsilon", options.epsilons, 0, 100, "Values of search.epsilon to try");
  arguments.real("--oversample", options.oversamples, 0, 10'000,
                 "Values of search.oversample to try");
}

void declare_load(Arguments& arguments, Options& options) {
  options.seconds = 2;
  declare_queries(arguments, options);
  declare_seconds(arguments, options, "Length of a trial (default: 2)");
  arguments.real("--rate", options.rates, 0.01, 1e7, "Try only these queries a second");
  arguments.integer("--handlers", options.handlers, 1, kMaxThreads,
                    "Threads that answer queries (default: 32)");
  arguments.integer("--in-flight", options.in_flight, 1, VS_MAX_SEARCHES,
                    "Queries that a handler works on at once, by a searcher (default: 1)");
  arguments.integer("--queue", options.queue_length, 0, kMaxBatch,
                    "Queries that may wait for a handler (default: 32)");
  arguments.real("--max-p99-ms", options.max_p99_ms, 0, 1e9, "Limit on latency (default: 50)");
  arguments.real("--max-shed-percent", options.max_shed_percent, 0, 100,
                 "Limit on queries turned away (default: 0.1)");
}

class Benchmark final : public Command {
 public:
  using Declare = void (*)(Arguments&, Options&);
  using Run = void (*)(const Options&);

  Benchmark(Declare declare_own, Run run_own) : declare_(declare_own), run_(run_own) {}

  void declare(Arguments& arguments) override {
    declare_(arguments, options_);
    arguments.text("--compare", "'BACKEND [KEY=VALUE]...'", options_.contenders,
                   "A contender; may be repeated (default: the four backends)");
    arguments.text("--dir", "DIR", options_.directory, "Where to generate data (default: .)");
    arguments.integer("--rows", options_.rows, 1, kMaxRows, "Rows to generate");
    arguments.integer("--dimension", options_.dimension, 1, VS_MAX_DIMENSION,
                      "Floats in a generated row (default: 1024)");
  }

  int run(const CommonOptions& common) override {
    options_.common = common;
    run_(options_);
    return kExitSuccess;
  }

 private:
  Declare declare_;
  Run run_;
  Options options_;
};

CommandEntry entry(const char* name, const char* summary, Benchmark::Declare declare,
                   Benchmark::Run run) {
  return {name, summary, std::make_shared<Benchmark>(declare, run), {}};
}

}  // namespace
}  // namespace bench

CommandEntry bench_command() {
  using namespace bench;
  return {"bench",
          "Compare the backends on this machine",
          nullptr,
          {entry("read", "Random batches of rows", declare_read, run_read),
           entry("scan", "Sequential reads, with and without readahead", declare_scan, run_scan),
           entry("search", "Latency and recall of one stream", declare_search, run_search),
           entry("load", "The highest rate of queries within limits", declare_load, run_load)}};
}

}  // namespace vs::cli
