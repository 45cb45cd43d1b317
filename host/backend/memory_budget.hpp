#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "backend/per_process.hpp"

namespace vs {

// Decides which data sets of a host go through the page cache: those that fit beside the ones that
// already do. Safe to share between threads.
class MemoryBudget {
 public:
  struct Claim {
    std::string data_set;
    uint64_t bytes;
  };

  // Without a size, the budget is most of what is free when a claim is made.
  explicit MemoryBudget(std::optional<uint64_t> bytes) : bytes_(bytes) {}

  // Null if the data set does not fit. Otherwise its room is held while the result lives. Of the
  // claims for one data set only the largest counts, so a merge does not count its rows twice.
  std::shared_ptr<const Claim> claim(const std::string& data_set, uint64_t bytes);
  // What the claims leave of the budget, as far as the machine has it free.
  uint64_t spare_bytes();

 private:
  struct Ledger {
    uint64_t claimed_bytes(const std::optional<std::string>& except = {});

    std::mutex mutex;
    std::vector<std::weak_ptr<const Claim>> claims;
  };

  std::optional<uint64_t> bytes_;
  PerProcess<Ledger> ledger_;
};

}  // namespace vs
