// Watches or fails every call with which a writer changes a directory. Linking this replaces those
// functions of libc for the whole program. They work as usual, except that nothing really syncs.
#pragma once

#include <cstdint>
#include <functional>
#include <set>
#include <string>

#include "collection/fixture.hpp"

namespace vs::test {

enum class DiskCall { kCreate, kWrite, kSync, kRename, kRemove };

// Asked before each call, one at a time: an errno for it to fail with, or 0.
class DiskFaults {
 public:
  explicit DiskFaults(std::function<int(DiskCall)> decide);
  DiskFaults(const DiskFaults&) = delete;
  DiskFaults& operator=(const DiskFaults&) = delete;
  ~DiskFaults();
};

// Makes hard links fail, as they do between file systems.
struct LinksRefused {
  LinksRefused();
  ~LinksRefused();
};

// Runs `interruption` once, when `work` has opened `skipped` files of `directory` and is about to
// open the next. Returns whether it came to that.
bool interrupt_opening(const std::string& directory, int skipped,
                       const std::function<void()>& interruption,
                       const std::function<void()>& work);

struct CrashStates {
  std::set<Files> during;
  std::set<Files> after;
};

// Runs `work`, and returns what a crash before any of its calls, or after it, could leave in
// `directory`. Of what was not synced, a file keeps all, half or none, and the directory keeps any
// one change, all but any one, all or none.
CrashStates crash_states(const std::string& directory, const std::function<void()>& work);
// Within that work: what a crash at this moment could leave.
std::set<Files> crash_states_now();

}  // namespace vs::test
