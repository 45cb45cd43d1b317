#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>

#include "backend/per_process.hpp"
#include "store/cache_shard.hpp"

namespace vs {

// Rows that were read direct, kept in memory that would otherwise lie idle. Safe to share between
// threads. A forked child starts with an empty one.
//
// The kernel may take back any page when memory is short, as it would from the page cache. So
// whoever copies a row out must check it against its checksum.
class RowCache {
 public:
  static constexpr uint64_t kKeysInARange = uint64_t{1} << 32;

  // The first of a range of keys that no file has yet.
  uint64_t new_keys() { return ++key_ranges_ * kKeysInARange; }

  // Sets how much memory it may take, for rows of about that size. What it has when the first row
  // comes is the most that it ever takes.
  void set_limit(uint64_t bytes, uint32_t row_bytes);
  bool has_limit() const { return row_bytes_ != 0; }

  // Where the row probably lies, for prefetching; null if it is not here.
  const std::byte* locate(uint64_t key);
  // False if it is not here.
  bool copy(uint64_t key, std::span<std::byte> target);
  void offer(uint64_t key, std::span<const std::byte> row);

 private:
  struct Shards {
    CacheShard* of(CacheKey key);

    std::mutex mutex;  // for making them, and for their limits
    std::deque<CacheShard> all;
    std::atomic<uint32_t> count = 0;  // 0 until all are made
    std::atomic<bool> has_tried = false;
  };

  void make(Shards& shards);

  std::atomic<uint64_t> key_ranges_ = 0;
  std::atomic<uint64_t> limit_bytes_ = 0;
  std::atomic<uint32_t> row_bytes_ = 0;
  PerProcess<Shards> shards_;
};

}  // namespace vs
