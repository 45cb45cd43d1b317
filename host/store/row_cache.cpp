#include "store/row_cache.hpp"

#include <algorithm>

#include "base/executor.hpp"

namespace vs {
namespace {

// So that rounding to huge pages loses little.
constexpr uint64_t kLeastSharedBytes = 64 * kMiB;
constexpr uint64_t kShardsForACore = 8;

}  // namespace

CacheShard* RowCache::Shards::of(CacheKey key) {
  const uint32_t made = count.load(std::memory_order_acquire);
  return made == 0 ? nullptr : &all[(key.hash & 0xFFFF) * made >> 16];
}

void RowCache::set_limit(uint64_t bytes, uint32_t row_bytes) {
  Shards& shards = shards_.get();
  const std::lock_guard lock(shards.mutex);
  limit_bytes_ = bytes;
  row_bytes_ = row_bytes_ == 0 ? row_bytes : std::min(row_bytes, row_bytes_.load());
  shards.has_tried = false;
  for (CacheShard& shard : shards.all) shard.set_limit(bytes / shards.all.size());
}

const std::byte* RowCache::locate(uint64_t key) {
  const CacheKey hashed(key);
  const CacheShard* shard = shards_.get().of(hashed);
  return shard != nullptr ? shard->locate(hashed) : nullptr;
}

bool RowCache::copy(uint64_t key, std::span<std::byte> target) {
  const CacheKey hashed(key);
  CacheShard* shard = shards_.get().of(hashed);
  return shard != nullptr && shard->copy(hashed, target);
}

void RowCache::offer(uint64_t key, std::span<const std::byte> row) {
  const CacheKey hashed(key);
  Shards& shards = shards_.get();
  if (!shards.has_tried.load(std::memory_order_relaxed)) make(shards);
  if (CacheShard* shard = shards.of(hashed)) shard->offer(hashed, row);
}

void RowCache::make(Shards& shards) {
  const std::lock_guard lock(shards.mutex);
  const uint64_t bytes = limit_bytes_;
  if (shards.has_tried.exchange(true) || shards.count > 0 || bytes < CacheShard::kLeastBytes)
    return;
  const uint64_t count =
      std::max(std::min(bytes / kLeastSharedBytes, kShardsForACore * core_count()),
               divide_up(bytes, CacheShard::kMostBytes));
  try {
    while (shards.all.size() < count) shards.all.emplace_back(bytes / count, row_bytes_);
    shards.count = static_cast<uint32_t>(count);
  } catch (const std::exception&) {  // as under `ulimit -v`; rows are read all the same
    shards.all.clear();
  }
}

}  // namespace vs
