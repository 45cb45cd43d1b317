#pragma once

#include <array>
#include <atomic>
#include <memory>

namespace vs {

// Idle objects, kept for their memory. Safe to share between threads, and takes no lock, which a
// fork could leave held.
template <class T>
class Pool {
 public:
  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool() {
    for (std::atomic<T*>& slot : slots_) delete slot.load();
  }

  // Null if there is none.
  std::unique_ptr<T> take() {
    for (std::atomic<T*>& slot : slots_) {
      if (slot.load(std::memory_order_relaxed) == nullptr) continue;
      if (T* object = slot.exchange(nullptr)) return std::unique_ptr<T>(object);
    }
    return nullptr;
  }

  // Destroys an object if the pool is full.
  void put(std::unique_ptr<T> object) {
    for (std::atomic<T*>& slot : slots_) {
      if (slot.load(std::memory_order_relaxed) != nullptr) continue;
      object.reset(slot.exchange(object.release()));
      if (!object) return;
    }
  }

 private:
  std::array<std::atomic<T*>, 64> slots_ = {};
};

}  // namespace vs
