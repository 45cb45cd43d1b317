#include "backend/memory_budget.hpp"

#include <algorithm>
#include <map>

#include "backend/machine.hpp"

namespace vs {

namespace {

// The eighth that is left over is for the index and for the embedder's own growth.
uint64_t usable_memory_bytes() { return free_memory_bytes() / 8 * 7; }

}  // namespace

uint64_t MemoryBudget::Ledger::claimed_bytes(const std::optional<std::string>& except) {
  std::erase_if(claims, [](const auto& claim) { return claim.expired(); });
  std::map<std::string, uint64_t> largest;
  for (const auto& weak : claims) {
    const auto claim = weak.lock();
    if (claim && claim->data_set != except) {
      largest[claim->data_set] = std::max(largest[claim->data_set], claim->bytes);
    }
  }
  uint64_t total_bytes = 0;
  for (const auto& [name, bytes] : largest) total_bytes += bytes;
  return total_bytes;
}

uint64_t MemoryBudget::spare_bytes() {
  const uint64_t budget_bytes = std::min(bytes_.value_or(UINT64_MAX), usable_memory_bytes());
  Ledger& ledger = ledger_.get();
  const std::lock_guard lock(ledger.mutex);
  return budget_bytes - std::min(budget_bytes, ledger.claimed_bytes());
}

std::shared_ptr<const MemoryBudget::Claim> MemoryBudget::claim(const std::string& data_set,
                                                               uint64_t bytes) {
  const uint64_t budget_bytes = bytes_ ? *bytes_ : usable_memory_bytes();
  Ledger& ledger = ledger_.get();
  const std::lock_guard lock(ledger.mutex);
  if (bytes + ledger.claimed_bytes(data_set) > budget_bytes) return nullptr;

  auto granted = std::make_shared<const Claim>(Claim{data_set, bytes});
  ledger.claims.push_back(granted);
  return granted;
}

}  // namespace vs
