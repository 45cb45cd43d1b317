#pragma once

#include <memory>
#include <optional>

#include "common/handoff.hpp"
#include "common/queue.hpp"

namespace vs::plugin {

// A queue whose reads, or some of them, end in a blocking call on the host's executor.
class HandoffQueue : public vs_store_queue {
 public:
  int drain() noexcept override;

 protected:
  struct Workers {
    std::shared_ptr<ThreadPool> pool;
    uint32_t most;  // for this queue
    Handoff::Perform perform;
  };

  HandoffQueue(vs_store& store, uint32_t depth, std::span<std::byte> arena, Workers workers);

  void hand_off(Read& read) { handoff_.post(read); }
  // Follows a batch of hand_off.
  void recruit();
  bool has_handed_off() const { return !handoff_.is_empty(); }

 private:
  int collect(uint32_t wanted, Deadline& deadline) noexcept override;
  bool arm() noexcept override;
  uint32_t take_performed();
  void rescue_stranded();

  Handoff handoff_;
  uint32_t most_workers_;
  bool can_overlap_;
  std::optional<Deadline> patience_;  // since reads were first seen stranded
};

}  // namespace vs::plugin
