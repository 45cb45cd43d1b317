#include "base/fork.hpp"

#include <pthread.h>

#include <atomic>

namespace vs {
namespace {

std::atomic<uint64_t> generation = 0;

void note_fork() { generation.fetch_add(1, std::memory_order_relaxed); }

// At load, because a lazy registration could itself be caught by a fork.
[[gnu::constructor]] void watch_forks() { pthread_atfork(nullptr, nullptr, note_fork); }

}  // namespace

uint64_t fork_generation() { return generation.load(std::memory_order_relaxed); }

}  // namespace vs
