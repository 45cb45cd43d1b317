// The program behind scripts/soak: one thread searches while another adds, deletes and merges.
#include <vecstore/vecstore.hpp>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <future>
#include <numeric>
#include <random>
#include <thread>

#include "support/scratch_dir.hpp"

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr uint32_t kDimension = 256;
constexpr uint32_t kWanted = 10;
constexpr int64_t kLiveRows = 30000;
constexpr int64_t kRoundRows = 100;  // added, and as many deleted, in each commit
constexpr int64_t kReplacedRows = 20;
constexpr int64_t kRoundsPerMerge = 100;
constexpr auto kRest = 100ms;  // between commits

// Points around centres that lie along a few directions, as embeddings do.
class Points {
 public:
  explicit Points(uint32_t seed) : centres_(kCentres * kDimension) {
    std::vector<float> direction(kDimension);
    for (int rank = 0; rank < 16; ++rank) {
      for (float& element : direction) element = normal_(random_);
      for (size_t centre = 0; centre < kCentres; ++centre) {
        const float weight = normal_(random_) / 4;
        for (size_t i = 0; i < kDimension; ++i) {
          centres_[centre * kDimension + i] += weight * direction[i];
        }
      }
    }
    random_.seed(seed);
  }

  std::vector<float> next(size_t count) {
    std::vector<float> points;
    while (points.size() < count * kDimension) {
      const float* centre = &centres_[random_() % kCentres * kDimension];
      for (size_t i = 0; i < kDimension; ++i) points.push_back(centre[i] + normal_(random_) / 2);
    }
    return points;
  }

 private:
  static constexpr size_t kCentres = 500;
  std::mt19937 random_;
  std::normal_distribution<float> normal_;
  std::vector<float> centres_;
};

std::string payload_of(int64_t id) {
  return R"({"kind": "soak", "id": )" + std::to_string(id) + "}";
}

enum Phase { kAtRest, kCommitting, kMerging, kPhaseCount };

// Latencies in steps of 10 microseconds, in memory that does not grow.
class Histogram {
 public:
  void add(Clock::duration latency) { ++counts_[std::min<size_t>(latency / 10us, kSteps - 1)]; }
  uint64_t count() const { return std::accumulate(counts_.begin(), counts_.end(), uint64_t{0}); }
  double milliseconds_at(double share) const {
    size_t step = 0;
    for (double rest = share * count(); (rest -= counts_[step]) > 0;) ++step;
    return (step + 1) / 100.0;
  }

 private:
  static constexpr size_t kSteps = 100000;
  std::vector<uint32_t> counts_ = std::vector<uint32_t>(kSteps);
};

struct Usage {
  double descriptors = 0;
  double memory_mib = 0;  // anonymous and resident
  double disk_mib = 0;

  void raise_to_now(const std::string& path) {
    const auto open = std::distance(fs::directory_iterator("/proc/self/fd"), {});
    descriptors = std::max<double>(descriptors, open);
    std::ifstream status("/proc/self/status");
    for (std::string line; std::getline(status, line);) {
      if (!line.starts_with("RssAnon:")) continue;
      memory_mib = std::max(memory_mib, std::stod(line.substr(8)) / 1024);
    }
    double bytes = 0;
    for (const auto& entry : fs::directory_iterator(path)) bytes += entry.file_size();
    disk_mib = std::max(disk_mib, bytes / (1 << 20));
  }
};

class Soak {
 public:
  Soak(Clock::duration length, std::vector<std::string> settings)
      : length_(length),
        host_({.overrides = std::move(settings)}),
        writer_(host_, path_, {.dimension = kDimension, .threads = 1}),
        deleted_in_round_(kLiveRows + (length / kRest + kRoundsPerMerge) * kRoundRows) {
    for (; next_id_ < kLiveRows; ++next_id_) live_.push_back(next_id_);
    add(live_);
    writer_.commit();
  }

  bool run() {
    auto searching = std::async(std::launch::async, [&] { keep_searching(); });
    try {
      keep_changing(searching);
    } catch (...) {
      done_ = true;
      throw;
    }
    done_ = true;
    searching.get();
    report_latencies();
    const bool level = report_usage();
    return report_recall() && level;
  }

 private:
  void add(const std::vector<int64_t>& ids) {
    std::vector<std::string> payloads(ids.size());
    std::ranges::transform(ids, payloads.begin(), payload_of);
    writer_.add({points_.next(ids.size()), kDimension}, ids, payloads);
  }

  void commit_round() {
    std::vector<int64_t> added;
    for (int64_t i = 0; i < kRoundRows; ++i) {
      int64_t& victim = live_[random_() % live_.size()];
      if (victim >= next_id_ - i) {
        --i;  // it is not added yet
        continue;
      }
      deleted_in_round_[victim] = round_;
      if (writer_.remove({victim}) != 1) throw std::runtime_error("a live id was missing");
      added.push_back(victim = next_id_++);
    }
    for (int64_t i = 0; i < kReplacedRows; ++i) added.push_back(live_[random_() % live_.size()]);
    add(added);
    writer_.commit();
  }

  // Ends just before a merge would be due, when the collection is at its most worn.
  void keep_changing(const std::future<void>& searching) {
    const Clock::time_point start = Clock::now();
    for (round_ = 1; searching.wait_for(kRest) != std::future_status::ready; ++round_) {
      const Clock::duration elapsed = Clock::now() - start;
      phase_ = kCommitting;
      commit_round();
      thirds_[std::min<size_t>(3 * elapsed / length_, 2)].raise_to_now(path_);
      if (round_ % kRoundsPerMerge == 0) {
        if (Clock::now() - start >= length_) return;
        phase_ = kMerging;
        writer_.merge();
      }
      phase_ = kAtRest;
    }
  }

  void keep_searching() {
    Points queries(1);
    for (vecstore::Collection snapshot(host_, path_); !done_; snapshot = snapshot.latest()) {
      const vs_collection_info info = snapshot.info();
      if (info.row_count != kLiveRows) throw std::runtime_error("half a commit was visible");
      for (int i = 0; i < 20; ++i) {
        const std::vector<float> query = queries.next(1);
        const Phase phase = phase_;
        const Clock::time_point start = Clock::now();
        const std::vector<int64_t> ids = snapshot.search(query, kWanted).ids;
        latencies_[phase].add(Clock::now() - start);
        check(ids, snapshot.payloads(ids), (info.highest_id + 1 - kLiveRows) / kRoundRows);
      }
    }
  }

  void check(const std::vector<int64_t>& ids, const std::vector<std::string>& payloads,
             int64_t round) const {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (ids[i] < 0) throw std::runtime_error("a search found too few rows");
      const int64_t deleted = deleted_in_round_[ids[i]];
      if (deleted != 0 && deleted <= round) throw std::runtime_error("a deleted id was returned");
      if (payloads[i] != payload_of(ids[i])) throw std::runtime_error("a payload was wrong");
    }
  }

  void report_latencies() const {
    std::printf("%d commits and %d full merges of %d rows of %u floats\n", round_,
                round_ / static_cast<int>(kRoundsPerMerge) - 1, static_cast<int>(kLiveRows),
                kDimension);
    const std::array names = {"at rest", "during commits", "during merges"};
    for (size_t phase = 0; phase < kPhaseCount; ++phase) {
      const Histogram& seen = latencies_[phase];
      if (seen.count() == 0) continue;
      std::printf("%-16s %9.0f searches, p50 %.2f ms, p99 %.2f ms\n", names[phase],
                  static_cast<double>(seen.count()), seen.milliseconds_at(0.5),
                  seen.milliseconds_at(0.99));
    }
  }

  // The first third is for warming up. The slack is for a few segments more or fewer.
  bool report_usage() const {
    const auto report = [&](const char* name, double Usage::*field, double slack) {
      const bool level = thirds_[2].*field <= 1.1 * thirds_[1].*field + slack;
      std::printf("%-16s peak by thirds: %.0f, %.0f, %.0f%s\n", name, thirds_[0].*field,
                  thirds_[1].*field, thirds_[2].*field, level ? "" : "  STILL GROWING");
      return level;
    };
    return std::min({report("descriptors", &Usage::descriptors, 12),
                     report("memory, MiB", &Usage::memory_mib, 8),
                     report("disk, MiB", &Usage::disk_mib, 4)});
  }

  static double recall(const vecstore::Collection& collection) {
    const std::vector<float> queries = Points(2).next(1000);
    const auto truth = collection.search({queries, kDimension}, kWanted, {.exact = true}).ids;
    const auto found = collection.search({queries, kDimension}, kWanted).ids;
    double hits = 0;
    for (size_t i = 0; i < found.size(); ++i) {
      hits += std::count(&truth[i - i % kWanted], &truth[i - i % kWanted] + kWanted, found[i]);
    }
    return hits / found.size();
  }

  bool report_recall() const {
    const vecstore::Collection worn(host_, path_);
    worn.verify();
    vecstore::Writer rebuilder(host_, scratch_ / "fresh", {.dimension = kDimension});
    rebuilder.add({worn.get(live_), kDimension}, live_);
    rebuilder.commit();
    const double worn_recall = recall(worn);
    const double fresh_recall = recall({host_, scratch_ / "fresh"});
    std::printf("recall@%u        %.4f in %u segments; %.4f built afresh\n", kWanted, worn_recall,
                worn.info().segment_count, fresh_recall);
    return worn_recall >= fresh_recall - 0.01;
  }

  Clock::duration length_;
  vs::test::ScratchDir scratch_;
  std::string path_ = scratch_ / "collection";
  vecstore::Host host_;
  vecstore::Writer writer_;
  Points points_{3};
  std::mt19937 random_{4};
  std::vector<int64_t> live_;
  int64_t next_id_ = 0;
  int32_t round_ = 0;
  std::array<Usage, 3> thirds_;

  // Shared by the two threads.
  std::vector<std::atomic<int32_t>> deleted_in_round_;  // by id; 0 while it is live
  std::atomic<Phase> phase_ = kAtRest;
  std::atomic<bool> done_ = false;
  std::array<Histogram, kPhaseCount> latencies_;
};

}  // namespace

int main(int argc, char** argv) try {
  const int seconds = argc > 1 ? std::atoi(argv[1]) : 0;
  if (seconds < 60) {
    std::fputs("usage: soak SECONDS [KEY=VALUE]...   (at least 60 seconds)\n", stderr);
    return 2;
  }
  const bool passed = Soak(std::chrono::seconds(seconds), {argv + 2, argv + argc}).run();
  std::puts(passed ? "passed" : "FAILED");
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "FAILED: %s\n", error.what());
  return 1;
}
