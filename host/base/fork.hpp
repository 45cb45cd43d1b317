#pragma once

#include <cstdint>

namespace vs {

// Differs between a process and each forked descendant, and costs no system call. State that holds
// threads, locks or kernel queues notes the value, and is replaced when it has changed.
uint64_t fork_generation();

}  // namespace vs
