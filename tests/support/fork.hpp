#pragma once

#include <sys/types.h>

namespace vs::test {

// fork. AddressSanitizer's allocator stays locked in the child if another thread was inside it, so
// under that sanitizer this first waits for the other threads to sleep.
pid_t fork_safely();

}  // namespace vs::test
