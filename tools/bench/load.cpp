// An open-loop load test: queries arrive whether or not earlier ones have been answered.
#include <algorithm>
#include <atomic>
#include <cmath>
#include <list>
#include <mutex>
#include <thread>

#include "base/error.hpp"
#include "base/function_ref.hpp"
#include "bench/contender.hpp"
#include "bench/data.hpp"
#include "bench/open_loop.hpp"
#include "bench/plot.hpp"
#include "bench/queries.hpp"
#include "bench/subject.hpp"
#include "cli/frame/interrupt.hpp"

namespace vs::cli::bench {
namespace {

constexpr uint64_t kDefaultLimit = 50'000;
constexpr double kLongestSleepSeconds = 0.1;  // between looks for Ctrl-C

struct Trial {
  double offered_per_second = 0;
  double shed_share = 0;
  bool passed = false;
  Measurement measured{};
};

void sleep_until(const Stopwatch& clock, double seconds) {
  for (double left = 0; (left = seconds - clock.seconds()) > 0; check_interrupt()) {
    std::this_thread::sleep_for(
        std::chrono::duration<double>(std::min(left, kLongestSleepSeconds)));
  }
}

class LoadBenchmark {
 public:
  explicit LoadBenchmark(const Options& options) : options_(options) {}

  void run() {
    for_each_heat(options_, four_backends(), 0, report_, [&](const Heat& heat) {
      const uint64_t limit = options_.limit.value_or(kDefaultLimit);
      if (!queries_) queries_.emplace(options_, *heat.subjects[0].collection, limit);
      for (const std::string& cache : options_.caches) run_case(heat, cache);
    });
    if (queries_) plot_file_.write(plot_);
    report_.finish(cat("Highest rate with p99 within ", options_.max_p99_ms, " ms and at most ",
                       options_.max_shed_percent, "% shed, ", options_.caches[0]));
  }

 private:
  // Gives the time at which a handler's next query arrives, or nothing at the end.
  using TakeArrival = FunctionRef<std::optional<double>()>;

  // Goes on through the queries from trial to trial, so that each comes again as late as can be.
  vecstore::Vectors next_query() {
    check_interrupt();
    return queries_->slice(next_query_++ % queries_->count(), 1);
  }

  void serve(const Subject& subject, Caller& caller, TakeArrival take) {
    if (options_.in_flight > 1) return serve_by_searcher(subject, caller, take);
    while (const std::optional<double> arrival = take()) {
      sleep_until(caller.clock, *arrival);
      subject.collection->search(next_query(), options_.k);
      caller.record(1, *arrival);
    }
  }

  void serve_by_searcher(const Subject& subject, Caller& caller, TakeArrival take) {
    using vecstore::Searcher;
    Searcher searcher(subject.host, options_.in_flight);
    std::list<std::pair<vecstore::PendingSearch, double>> searches;
    for (std::optional<double> arrival = take(); arrival || !searches.empty();) {
      if (searches.empty()) sleep_until(caller.clock, *arrival);
      const bool has_room = arrival && searches.size() < options_.in_flight;
      const double wait_seconds = has_room ? *arrival - caller.clock.seconds() : 0;
      if (has_room && wait_seconds <= 0) {
        searches.emplace_back(searcher.search(*subject.collection, next_query(), options_.k),
                              *arrival);
        arrival = take();
        continue;
      }
      searcher.poll(has_room ? Searcher::Timeout(std::lround(1e6 * wait_seconds))
                             : Searcher::kNoLimit);
      searches.remove_if([&](auto& search) {
        if (!search.first.has_ended()) return false;
        search.first.get();
        caller.record(1, search.second);
        return true;
      });
    }
  }

  // The rate with every handler always busy. Finding it also has queues and threads made.
  double capacity_per_second(const Subject& subject) {
    Measurement measured;
    measure(subject.host.handle(), options_.handlers, measured, [&](Caller& caller) {
      serve(subject, caller, [&]() -> std::optional<double> {
        if (caller.items > 0 && caller.clock.seconds() >= options_.seconds / 2) return std::nullopt;
        return 0;
      });
    });
    return measured.items_per_second();
  }

  Trial run_trial(const Subject& subject, double per_second, uint64_t seed) {
    Arrivals arrivals(per_second, options_.seconds, options_.queue_length, seed);
    std::mutex mutex;
    Trial trial{per_second};
    measure(subject.host.handle(), options_.handlers, trial.measured, [&](Caller& caller) {
      serve(subject, caller, [&] {
        const std::scoped_lock lock(mutex);
        return arrivals.take(caller.clock.seconds());
      });
    });
    trial.measured.seconds = std::max(trial.measured.seconds, options_.seconds);
    trial.shed_share = 1.0 * arrivals.shed_count() / (arrivals.shed_count() + trial.measured.items);
    trial.passed = 1000 * trial.measured.percentile_seconds(0.99) <= options_.max_p99_ms &&
                   100 * trial.shed_share <= options_.max_shed_percent;
    return trial;
  }

  std::vector<RateSearch> warm_up(const Heat& heat, const std::string& cache) {
    std::vector<RateSearch> searches;
    for (const Subject& subject : heat.subjects) {
      if (cache == kCold) heat.evict();
      if (cache == kWarm && !subject.identity.direct) {
        subject.collection->search(
            queries_->slice(0, queries_->count()), options_.k,
            {.threads = 0, .progress = [](auto, auto, auto) { check_interrupt(); }});
      }
      searches.emplace_back(capacity_per_second(subject) / 2);
    }
    return searches;
  }

  std::optional<double> next_rate(const RateSearch& search, size_t round) const {
    if (options_.rates.empty()) return search.next();
    return round < options_.rates.size() ? std::optional(options_.rates[round]) : std::nullopt;
  }

  void run_case(const Heat& heat, const std::string& cache) {
    std::vector<RateSearch> searches = warm_up(heat, cache);
    std::vector<std::vector<Trial>> trials(searches.size());
    bool any_ran = true;
    for (size_t round = 0; std::exchange(any_ran, false); ++round) {
      for (size_t i = 0; i < searches.size(); ++i) {
        const std::optional<double> rate = next_rate(searches[i], round);
        if (!rate) continue;
        bar_.report("trial", ++trial_count_, 0);
        if (cache == kCold) heat.evict();
        trials[i].push_back(run_trial(heat.subjects[i], *rate, round));
        searches[i].record(trials[i].back().passed);
        any_ran = true;
      }
    }
    report_.begin_case({{"cache", cache},
                        {"k", options_.k},
                        {"handlers", options_.handlers},
                        {"in_flight", options_.in_flight}});
    for (size_t i = 0; i < trials.size(); ++i) record(heat.subjects[i].identity, cache, trials[i]);
    report_.end_case();
  }

  void record(const Identity& identity, const std::string& cache, std::vector<Trial>& trials) {
    std::ranges::stable_sort(trials, {}, &Trial::offered_per_second);
    auto& points =
        plot_.series[identity.contender + (options_.caches.size() > 1 ? ", " + cache : "")];
    double highest = 0;
    for (const auto& [offered, shed, passed, measured] : trials) {
      report_.add(identity, measured,
                  {{"offered_per_second", offered, "offered/s", format_fixed(offered, 0)},
                   {"shed_share", shed, "shed", format_fixed(100 * shed, 2) + '%'},
                   {"passed", passed, "passed", passed ? "yes" : "no"}});
      if (passed) highest = offered;
      // Shedding keeps the latency of the rest low, which would flatter an overloaded backend.
      if (100 * shed > options_.max_shed_percent) continue;
      // The second trial of a rate is the one that counts.
      if (!points.empty() && points.back().first == offered) points.pop_back();
      points.emplace_back(offered, 1000 * measured.percentile_seconds(0.99));
    }
    if (cache == options_.caches[0]) report_.rank(identity.contender, highest);
  }

  const Options& options_;
  Report report_{options_.common, "load", "queries"};
  PlotFile plot_file_{options_.plot};
  Plot plot_{"Latency against load, until queries are shed", "queries offered a second",
             "p99 in ms", options_.max_p99_ms};
  ProgressBar bar_;
  uint64_t trial_count_ = 0;
  std::optional<Queries> queries_;
  std::atomic<uint64_t> next_query_ = 0;
};

}  // namespace

void run_load(const Options& given) {
  const Data data(given, Data::kCollection);
  LoadBenchmark(data.options()).run();
}

}  // namespace vs::cli::bench
