#include "cli/check_plugin/isolate.hpp"

#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <optional>

#include "base/error.hpp"
#include "base/file.hpp"
#include "cli/check_plugin/rig.hpp"

namespace vs::cli::rig {
namespace {

constexpr size_t kMaxTextBytes = 2000;

// Unlike a pipe, it needs no reader while the child runs.
File memory_file() {
  const int descriptor = memfd_create("check-plugin", MFD_CLOEXEC);
  if (descriptor < 0) fail_errno(errno, "create a file in memory", "check-plugin");
  return {descriptor, "check-plugin"};
}

std::string text_of(const File& file) {
  std::string text(std::min<uint64_t>(file.size_bytes(), kMaxTextBytes), '\0');
  file.read_at(0, std::as_writable_bytes(std::span(text)));
  return text;
}

Verdict judge(FunctionRef<void()> body) {
  try {
    body();
    return {Outcome::kPassed, ""};
  } catch (const Skip& skip) {
    return {Outcome::kSkipped, skip.what()};
  } catch (const std::exception& error) {
    return {Outcome::kFailed, error.what()};
  }
}

// An exception ends the child here, so that it never unwinds into its parent's work.
// NOLINTNEXTLINE(bugprone-exception-escape)
[[noreturn]] void be_child(FunctionRef<void()> body, const File& report,
                           const File& output) noexcept {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) std::signal(number, SIG_DFL);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  dup2(output.descriptor(), STDOUT_FILENO);
  dup2(output.descriptor(), STDERR_FILENO);
  const Verdict verdict = judge(body);
  std::fflush(stdout);
  const std::string text = static_cast<char>(verdict.outcome) + verdict.reason;
  report.write_at(0, std::as_bytes(std::span(text)));
  _exit(0);
}

// The status that the child ended with; nothing if it had to be killed.
std::optional<int> await(pid_t child, int64_t timeout_us) {
  const auto end = std::chrono::steady_clock::now() + std::chrono::microseconds(timeout_us);
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    if (std::chrono::steady_clock::now() > end) {
      kill(child, SIGKILL);
      waitpid(child, nullptr, 0);
      return std::nullopt;
    }
    usleep(1000);
  }
  return status;
}

}  // namespace

Verdict isolate(int64_t timeout_us, FunctionRef<void()> body) {
  const File report = memory_file();
  const File output = memory_file();
  std::fflush(stdout);
  const pid_t child = fork();
  if (child < 0) fail_errno(errno, "start a process", "check-plugin");
  if (child == 0) be_child(body, report, output);

  const std::optional<int> status = await(child, timeout_us);
  const std::string said = text_of(report);
  const std::string printed = text_of(output);
  const auto failed = [&](const std::string& reason) {
    return Verdict{Outcome::kFailed, printed.empty() ? reason : cat(reason, ": ", printed)};
  };
  if (!status) return failed("it hangs");
  if (WIFSIGNALED(*status)) return failed(cat("it crashed (", strsignal(WTERMSIG(*status)), ")"));
  if (said.empty()) return failed(cat("it exited with status ", WEXITSTATUS(*status)));
  const Verdict verdict{static_cast<Outcome>(said.front()), said.substr(1)};
  return verdict.outcome == Outcome::kFailed || printed.empty() ? verdict : failed("it prints");
}

}  // namespace vs::cli::rig
