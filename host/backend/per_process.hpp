#pragma once

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/fork.hpp"

namespace vs {

// A T for each process, made on first use. A forked child may find its parent's locked or half
// changed by a thread that no longer exists, so it makes its own and never frees the parent's. If T
// has an abandon(), the child calls it once on the parent's.
template <class T>
class PerProcess {
 public:
  PerProcess() = default;
  PerProcess(const PerProcess&) = delete;
  PerProcess& operator=(const PerProcess&) = delete;
  ~PerProcess() { retire(current_.load()); }

  T& get() {
    Slot* seen = current_.load(std::memory_order_acquire);
    if (seen != nullptr && seen->generation == fork_generation()) return seen->value;
    auto fresh = std::make_unique<Slot>();
    if (!current_.compare_exchange_strong(seen, fresh.get())) return seen->value;
    retire(seen);
    return fresh.release()->value;
  }

 private:
  struct Slot {
    uint64_t generation = fork_generation();
    T value;
  };

  static void retire(Slot* slot) {
    if (slot == nullptr) return;
    if (slot->generation == fork_generation()) {
      delete slot;
    } else if constexpr (requires { slot->value.abandon(); }) {
      slot->value.abandon();
    }
  }

  std::atomic<Slot*> current_ = nullptr;
};

}  // namespace vs
