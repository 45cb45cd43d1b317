// What the seam's replacements share. Not for tests.
#pragma once

#include <dlfcn.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "support/seam.hpp"

#define SEAM_REPLACEMENT extern "C" __attribute__((visibility("default")))

// The function that `name` replaces. No guarded static: a guard may itself make a system call.
#define SEAM_REAL(library, name)                             \
  ([] {                                                      \
    static constinit std::atomic<void*> real = nullptr;      \
    if (real == nullptr) real = dlsym(library, #name);       \
    return reinterpret_cast<decltype(&(name))>(real.load()); \
  }())

namespace vs::test::seam {

constexpr long kStallNs = 40'000'000;

bool injecting();
bool stalling();

// Counts an event. Gives the errno or kShorten if the fault strikes it.
std::optional<int> strike(Site site, bool can_shorten);
// For a call that cannot be shortened: its errno, or 0.
inline int strike_call() { return strike(Site::kCall, false).value_or(0); }
// What a read that put `result` bytes at `buffer` reports: a count, or a negated errno.
int64_t strike_read(Site site, void* buffer, int64_t result);

struct HeldRead {
  const void* owner;  // a ring or context
  uint64_t key;
  int descriptor;
  void* buffer;
  size_t bytes;
  uint64_t offset_bytes;

  int64_t perform() const;
};

// Takes every second read during a stall.
bool hold(const HeldRead& read);
// Gives back the owner's held reads: all, or the one with that key.
std::vector<HeldRead> unhold(const void* owner, std::optional<uint64_t> key = {});

}  // namespace vs::test::seam
