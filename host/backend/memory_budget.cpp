#include "backend/memory_budget.hpp"

#include <algorithm>
#include <map>

#include "backend/machine.hpp"

namespace vs {

std::shared_ptr<const MemoryBudget::Claim> MemoryBudget::claim(const std::string& data_set,
                                                               uint64_t bytes) {
  // The eighth that is left over is for the index and for the embedder's own growth.
  const uint64_t budget_bytes = bytes_ ? *bytes_ : free_memory_bytes() / 8 * 7;
  Ledger& ledger = ledger_.get();
  const std::lock_guard lock(ledger.mutex);
  std::erase_if(ledger.claims, [](const auto& claim) { return claim.expired(); });

  std::map<std::string, uint64_t> others;
  for (const auto& weak : ledger.claims) {
    const auto other = weak.lock();
    if (other && other->data_set != data_set) {
      others[other->data_set] = std::max(others[other->data_set], other->bytes);
    }
  }
  uint64_t total_bytes = bytes;
  for (const auto& [name, claimed_bytes] : others) total_bytes += claimed_bytes;
  if (total_bytes > budget_bytes) return nullptr;

  auto granted = std::make_shared<const Claim>(Claim{data_set, bytes});
  ledger.claims.push_back(granted);
  return granted;
}

}  // namespace vs
