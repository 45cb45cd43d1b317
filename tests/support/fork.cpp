#include "support/fork.hpp"

#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <string>

namespace vs::test {
namespace {

[[maybe_unused]] bool others_sleep() {
  std::error_code ignored;
  for (const auto& task : std::filesystem::directory_iterator("/proc/self/task", ignored)) {
    if (task.path().filename() == std::to_string(gettid())) continue;
    std::string stat;
    std::getline(std::ifstream(task.path() / "stat"), stat);
    if (stat.find(") S ") == std::string::npos) return false;
  }
  return true;
}

}  // namespace

pid_t fork_safely() {
#ifdef __SANITIZE_ADDRESS__
  // Several looks in a row, since one thread may wake another that has just been looked at.
  for (int looks = 0, quiet = 0; quiet < 3 && looks < 10'000; ++looks) {
    quiet = others_sleep() ? quiet + 1 : 0;
    if (quiet == 0) usleep(500);
  }
#endif
  return fork();
}

}  // namespace vs::test
