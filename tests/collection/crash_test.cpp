// Stops a writer at every step of every kind of change: by a crash, a failing disk, or the user.
#include <cerrno>
#include <filesystem>
#include <optional>

#include "collection/disk.hpp"
#include "collection/fixture.hpp"

namespace vs::test {
namespace {

namespace fs = std::filesystem;

// Has an executor whose tasks wait for `run_tasks`, so that all happens on one thread.
class PatientHost {
 public:
  explicit PatientHost(const std::string& merge_mode = "background")
      : host_({.overrides = {"merge.mode=" + merge_mode, "backend.order=builtin"},
               .executor = [this](std::function<void()> task) {
                 tasks_.push_back(std::move(task));
               }}) {}
  ~PatientHost() { run_tasks(); }

  const Host& get() const { return host_; }
  void run_tasks() {
    for (const auto& task : std::exchange(tasks_, {})) task();
  }

 private:
  std::vector<std::function<void()>> tasks_;
  Host host_;
};

struct Scenario {
  const char* name;
  int64_t segment_count;  // before the change
  void (*change)(Writer& writer);
  bool has_columns = false;  // before the change
};

void import_rows(Writer& writer) {
  add(writer, make_rows(17, 8, 1));
  writer.commit();
}

// So many rows, most of them deleted again, that they pass through the spool's file.
void import_through_the_spool(Writer& writer) {
  constexpr int64_t kCount = 50000;
  static const std::vector<float> vectors(kCount * kDimension, 1);
  static const std::vector<int64_t> surplus = id_range(13, 10 + kCount);
  writer.add({vectors, kDimension});
  writer.remove(surplus);
  writer.commit();
}

void delete_rows(Writer& writer) {
  writer.remove(id_range(0, 13));
  writer.commit();
}

void delete_and_merge(Writer& writer) {
  writer.remove({1, 12});
  writer.merge();
}

void import_columns(Writer& writer) {
  add(writer, with_columns(make_rows(7, 8, 1)));
  writer.commit();
}

void update_and_merge(Writer& writer) {
  writer.remove_where({"n = 1"});
  writer.update({{"_key", {"key 2"}}, {"new", {true}}});
  writer.merge();
}

const Scenario kScenarios[] = {{"FirstImport", 0, import_rows},
                               {"Append", 2, import_rows},
                               {"AppendThroughTheSpool", 1, import_through_the_spool},
                               {"AppendThatMergesOnClosing", kFanIn / 2 - 1, import_rows},
                               {"Delete", 2, delete_rows},
                               {"Merge", 2, delete_and_merge},
                               {"FirstColumns", 1, import_columns},
                               {"UpdateAndMerge", 1, update_and_merge, true}};

class CrashTest : public CollectionTest, public testing::WithParamInterface<Scenario> {
 protected:
  void SetUp() override {
    for (int64_t i = 0; i < GetParam().segment_count; ++i) {
      const Rows rows = make_rows(i * 10, 10);
      commit_rows(host_, path_, GetParam().has_columns ? with_columns(rows) : rows);
    }
    initial_ = read_files(path_);
    old_ = contents();
    change();
    new_ = contents();
    ASSERT_TRUE(new_ != old_);
    restore_files(path_, initial_);
  }

  void change(const vecstore::Progress& progress = {}) {
    Writer writer(host_, path_, {.dimension = kDimension, .progress = progress});
    const uint64_t generation = writer.info().generation;
    try {
      GetParam().change(writer);
    } catch (const vecstore::Error&) {
      if (writer.info().generation > generation) {
        EXPECT_FALSE(writer.has_changes());
      }
      if (!writer.has_changes() && writer.info().generation == generation) throw;  // had none yet
      EXPECT_TRUE(contents() == (writer.has_changes() ? old_ : new_)) << "the caller is misled";
      throw;
    }
  }

  // Nothing if there is no collection.
  std::optional<Rows> contents() {
    if (!fs::exists(path_ + "/manifest")) return std::nullopt;
    const Collection collection = open();
    collection.verify();
    return read_all(collection);
  }

  void expect_tidy() {
    if (fs::exists(path_ + "/manifest")) {
      EXPECT_TRUE(has_no_debris(host_, path_));
    } else {
      EXPECT_EQ(read_files(path_).size(), 0);
    }
  }

  // The collection is the old or the new one, and the next writer clears the debris and goes on.
  std::optional<Rows> expect_recovery() {
    std::optional<Rows> found = contents();
    EXPECT_TRUE(found == old_ || found == new_);
    write();
    expect_tidy();
    Rows expected = make_rows(1000000, 1);
    commit_rows(host_, path_, expected);
    if (found) expected.insert(found->begin(), found->end());
    EXPECT_TRUE(read_all(open()) == expected);
    return found;
  }

  // Makes the change with a disk that fails, and says whether that came to pass.
  bool change_despite(int fault, const std::function<bool(DiskCall)>& strikes) {
    restore_files(path_, initial_);
    bool struck = false;
    const DiskFaults faults([&](DiskCall call) {
      const bool now = strikes(call);
      struck = struck || now;
      return now ? fault : 0;
    });
    const vecstore::Error error = error_of([&] { change(); });
    if (error.status() == VS_OK) {
      EXPECT_TRUE(contents() == new_);
    } else {
      EXPECT_EQ(error.os_errno(), fault) << error.what();
      EXPECT_TRUE(std::string(error.what()).starts_with(path_)) << error.what();
    }
    return struck;
  }

  Files initial_;
  std::optional<Rows> old_;
  std::optional<Rows> new_;
};

TEST_P(CrashTest, ACrashLeavesTheOldCommitOrTheNew) {
  const CrashStates states = crash_states(path_, [&] { change(); });
  EXPECT_TRUE(states.after.contains(read_files(path_))) << "the journal missed a call";
  size_t old_count = 0;
  for (const Files& state : states.during) {
    restore_files(path_, state);
    old_count += expect_recovery() == old_ ? 1 : 0;
    ASSERT_FALSE(HasFailure());
  }
  EXPECT_GT(old_count, 2);
  EXPECT_LT(old_count, states.during.size());
  for (const Files& state : states.after) {
    restore_files(path_, state);
    EXPECT_TRUE(expect_recovery() == new_) << "the commit was not durable";
  }
}

TEST_P(CrashTest, AFullDiskLeavesNoDebris) {
  int room = 0;
  for (;; ++room) {
    int used = 0;
    const auto is_full = [&](DiskCall call) {
      return (call == DiskCall::kCreate || call == DiskCall::kWrite) && used++ >= room;
    };
    if (!change_despite(ENOSPC, is_full)) break;
    expect_tidy();
    expect_recovery();
    ASSERT_FALSE(HasFailure()) << "with room for " << room << " calls";
  }
  EXPECT_GE(room, 2);
}

TEST_P(CrashTest, AnyOneCallMayFail) {
  int doomed = 0;
  for (;; ++doomed) {
    int calls = 0;
    if (!change_despite(EIO, [&](DiskCall) { return calls++ == doomed; })) break;
    expect_recovery();
    ASSERT_FALSE(HasFailure()) << "when call " << doomed << " failed";
  }
  EXPECT_GE(doomed, 5);
}

TEST_P(CrashTest, CancellingAtAnyReportLeavesNoDebris) {
  for (int patience = 0;; ++patience) {
    restore_files(path_, initial_);
    int reports = 0;
    const auto report = [&](std::string_view, uint64_t, uint64_t) {
      if (reports++ >= patience) throw vecstore::Error(VS_CANCELLED, "interrupted");
    };
    const vs_status status = error_of([&] { change(report); }).status();
    EXPECT_EQ(status, reports > patience ? VS_CANCELLED : VS_OK);
    expect_tidy();
    EXPECT_TRUE(expect_recovery() == old_ || patience > 0);
    if (reports <= patience) break;
  }
}

INSTANTIATE_TEST_SUITE_P(Changes, CrashTest, testing::ValuesIn(kScenarios),
                         [](const auto& scenario) { return scenario.param.name; });

// A writer's third commit and those after it go to a log, which closing ends.
class LogCrashTest : public CollectionTest {
 protected:
  static constexpr int64_t kCommitCount = 4;

  // Each commit adds a row.
  void commit_often(const std::function<void()>& after_each) {
    Writer writer = write();
    try {
      for (const auto& row : make_rows(0, kCommitCount)) {
        commit_singly(writer, {row});
        after_each();
      }
    } catch (const vecstore::Error&) {
      EXPECT_EQ(stored_count(), writer.info().row_count) << "the caller is misled";
    }
  }

  int64_t stored_count() {
    if (!fs::exists(path_ + "/manifest")) return 0;
    const Rows found = read_all(open());
    EXPECT_TRUE(found == make_rows(0, std::ssize(found)));
    return std::ssize(found);
  }

  void expect_recovery(int64_t least_count) {
    const int64_t count = stored_count();
    EXPECT_GE(count, least_count);
    commit_rows(host_, path_, make_rows(count, 1));
    EXPECT_EQ(stored_count(), count + 1);
    EXPECT_TRUE(has_no_debris(host_, path_));
  }
};

TEST_F(LogCrashTest, ACrashLosesNoCommitThatReturned) {
  std::vector<std::set<Files>> returned;
  const CrashStates states =
      crash_states(path_, [&] { commit_often([&] { returned.push_back(crash_states_now()); }); });
  ASSERT_EQ(returned.size(), kCommitCount);
  for (int64_t i = 0; i < kCommitCount; ++i) {
    for (const Files& state : returned[i]) {
      restore_files(path_, state);
      expect_recovery(i + 1);
    }
  }
  const Files& last = *returned.back().begin();
  for (const Files& state : states.during) {
    const auto manifest = state.find("manifest");
    if (manifest == state.end() || !state.contains("00000002.index")) continue;  // no log yet
    restore_files(path_, state);
    const bool is_closing =
        state.contains("00000003.rows") || manifest->second == last.at("manifest");
    expect_recovery(is_closing ? kCommitCount : 1);
    ASSERT_FALSE(HasFailure());
  }
}

TEST_F(LogCrashTest, AnyOneCallMayFail) {
  for (int doomed = 0, calls = 1; calls >= doomed; ++doomed) {
    fs::remove_all(path_);
    calls = 0;
    int64_t returned_count = 0;
    {
      const DiskFaults faults(
          [&](DiskCall) { return returned_count > 0 && calls++ == doomed ? EIO : 0; });
      commit_often([&] { ++returned_count; });
    }
    expect_recovery(returned_count);
    ASSERT_FALSE(HasFailure()) << "when call " << doomed << " failed";
  }
}

class MergeCrashTest : public CollectionTest {
 protected:
  MergeCrashTest() {
    PatientHost host("manual");
    Writer writer(host.get(), path_, {.dimension = kDimension});
    for (auto [id, row] : make_rows(0, 2 * (kFanIn - 1))) {
      row.payload.clear();  // fewer files make fewer states
      add(writer, {{id, before_[id] = row}});
      if (id % 2 == 1) writer.commit();
    }
  }

  Rows before_;
};

TEST_F(MergeCrashTest, ACrashLosesNoCommitThatOverlapsAMerge) {
  Rows first = make_rows(100, 2);
  first.insert(before_.begin(), before_.end());
  Rows second = make_rows(5, 1, 1);
  second.insert(first.begin(), first.end());
  for (const int64_t id : {0, 1, 2}) second.erase(id);

  PatientHost host;
  const CrashStates states = crash_states(path_, [&] {
    Writer writer(host.get(), path_, {.threads = 1});
    add(writer, make_rows(100, 2));
    writer.commit();
    const auto overlap = [&] {
      writer.remove({0, 1, 2});
      add(writer, make_rows(5, 1, 1));
      writer.commit();
    };
    // By then the merge has read its inputs.
    EXPECT_TRUE(interrupt_opening(path_, kFanIn + 1, overlap, [&] { host.run_tasks(); }));
  });
  EXPECT_EQ(open().info().segment_count, 2);
  const Files last = read_files(path_);
  std::set<size_t> sizes;
  int finished_count = 0;
  for (const Files& state : states.during) {
    // Very many differ only in which of the merged files are gone.
    if (std::ranges::includes(state, last) && finished_count++ % 10 != 0) continue;
    restore_files(path_, state);
    const Rows found = read_all(Collection(host.get(), path_));
    ASSERT_TRUE(found == before_ || found == first || found == second);
    sizes.insert(found.size());
    Writer(host.get(), path_).info();
    ASSERT_TRUE(has_no_debris(host.get(), path_));
  }
  EXPECT_EQ(sizes.size(), 3);
  for (const Files& state : states.after) {
    restore_files(path_, state);
    EXPECT_TRUE(read_all(open()) == second);
  }
}

TEST_F(MergeCrashTest, AMergeThatFailsBacksOffAndTheCommitsGoOn) {
  PatientHost host;
  Writer writer(host.get(), path_, {.threads = 1});
  for (const auto& row : make_rows(100, 5)) {
    commit_singly(writer, {row});
    const DiskFaults full([](DiskCall call) { return call == DiskCall::kWrite ? ENOSPC : 0; });
    host.run_tasks();
  }
  EXPECT_EQ(host.get().metrics().at(0).merge_failures, 1);
  EXPECT_TRUE(has_no_debris(host_, path_));
  {
    const DiskFaults full([](DiskCall call) { return call == DiskCall::kWrite ? ENOSPC : 0; });
    EXPECT_EQ(error_of([&] { writer.wait_for_merges(); }).os_errno(), ENOSPC);
  }
  writer.wait_for_merges();
  EXPECT_EQ(writer.info().segment_count, 1);
}

using SnapshotCrashTest = CollectionTest;

TEST_F(SnapshotCrashTest, ACrashLeavesTheOldSnapshotOrTheNew) {
  // Files are linked by a call that the journal does not see, so they are copied here.
  const std::string source = scratch_ / "source";
  const LinksRefused refused;
  commit_rows(host_, source, make_rows(0, 10));
  vecstore::snapshot(host_, source, path_);
  commit_rows(host_, source, make_rows(10, 10));
  Writer(host_, source).merge();
  const CrashStates states = crash_states(
      path_, [&] { EXPECT_GT(vecstore::snapshot(host_, source, path_).copied_bytes, 0); });
  for (const Files& state : states.during) {
    restore_files(path_, state);
    const Rows found = read_all(open());
    ASSERT_TRUE(found == make_rows(0, 10) || found == make_rows(0, 20));
    vecstore::snapshot(host_, source, path_);
    ASSERT_TRUE(read_all(open()) == make_rows(0, 20));
  }
  for (const Files& state : states.after) {
    restore_files(path_, state);
    EXPECT_TRUE(read_all(open()) == make_rows(0, 20));
  }
}

using RaceTest = CollectionTest;

TEST_F(RaceTest, AMergeMayRemoveAnyFileThatAReaderIsAboutToOpen) {
  const auto merge = [&] { write().merge(); };
  const auto read = [&] {
    const Collection collection = open();
    collection.verify();
    EXPECT_TRUE(read_all(collection) == make_rows(0, 20));
  };
  int skipped = 0;
  do {
    fs::remove_all(path_);
    commit_rows(host_, path_, make_rows(0, 10));
    commit_rows(host_, path_, make_rows(10, 10));
  } while (interrupt_opening(path_, skipped++, merge, read));
  EXPECT_GT(skipped, 12) << "opening and verifying each open three files of two segments";
}

TEST_F(RaceTest, AMergeMayRemoveAnyFileThatASnapshotIsAboutToTake) {
  const std::string copy = scratch_ / "copy";
  int skipped = 0;
  bool was_interrupted = true;
  while (was_interrupted) {
    for (const std::string& path : {path_, copy}) fs::remove_all(path);
    commit_rows(host_, path_, make_rows(0, 10));
    commit_rows(host_, path_, make_rows(10, 10));
    was_interrupted = interrupt_opening(
        path_, skipped++, [&] { write().merge(); },
        [&] { vecstore::snapshot(host_, path_, copy); });
    EXPECT_TRUE(read_all(Collection(host_, copy)) == make_rows(0, 20));
  }
  EXPECT_GT(skipped, 8);
}

}  // namespace
}  // namespace vs::test
