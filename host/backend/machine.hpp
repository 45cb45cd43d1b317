// What the running system is and has.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace vs {

// As `uname -r` prints it.
std::string kernel_release();

// Compares the leading numbers of versions such as "5.10.0-28-amd64" and "5.6".
bool version_at_least(std::string_view version, std::string_view least);

// What the page cache could grow to: the least that the machine and each cgroup above this process
// leave. Tests pass another `root` for /proc and /sys.
uint64_t free_memory_bytes(const std::string& root = "");

}  // namespace vs
