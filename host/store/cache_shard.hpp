#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <span>

#include "base/pages.hpp"
#include "config/settings.hpp"

namespace vs {

struct CacheKey {
  explicit CacheKey(uint64_t key) : value(key), hash(mix(mix(mix(key)))) {}

  static uint64_t mix(uint64_t bits) { return (bits ^ bits >> 32) * 0x9E3779B97F4A7C15; }

  uint64_t value;  // never 0
  uint64_t hash;
};

// A part of a RowCache: a circular log of rows, and a hash table of their places in it.
//
// The oldest rows go first, but one that is hit shortly before its turn is appended again. Once the
// log is full, a row gets in only the second time that it is offered, so rows that are read once
// push nothing out.
class alignas(64) CacheShard {
 public:
  static constexpr uint64_t kLeastBytes = 4 * kMiB;
  static constexpr uint64_t kMostBytes = 32 * kGiB;

  // The table suits rows of about `row_bytes`.
  CacheShard(uint64_t bytes, uint32_t row_bytes);

  // Uses no more than this, nor than it was made with.
  void set_limit(uint64_t bytes);
  const std::byte* locate(CacheKey key) const;
  bool copy(CacheKey key, std::span<std::byte> target);
  void offer(CacheKey key, std::span<const std::byte> row);

 private:
  static constexpr uint64_t kUnitBytes = 16;
  static constexpr uint32_t kNowhere = 0;

  // Without a fingerprint, also where the log ends.
  struct alignas(8) Entry {
    uint16_t fingerprint = 0;
    uint16_t lap = 0;
    uint32_t unit = kNowhere;  // where the row's key lies, followed by the row
  };
  using Bucket = std::array<std::atomic<Entry>, 8>;

  Bucket& bucket_of(CacheKey key) const;
  std::atomic<Entry>* find(CacheKey key) const;
  std::atomic<Entry>* find_victim(CacheKey key) const;
  bool is_live(Entry entry) const;
  Entry append(CacheKey key, std::span<const std::byte> row);
  void start_lap();
  void let_kernel_reclaim(uint64_t from_bytes, uint64_t to_bytes) const;

  Pages table_;
  Pages memory_;
  std::span<std::byte> log_;  // whole huge pages of memory_
  alignas(64) std::atomic<Entry> head_;

  std::mutex mutex_;  // for the log, and for changing anything
  uint64_t end_bytes_;
  bool is_full_ = false;
};

}  // namespace vs
