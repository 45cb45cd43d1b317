#include "cli/frame/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdint>
#include <ctime>
#include <initializer_list>

namespace vs::cli {
namespace {

std::atomic<int> received_signal = 0;
std::atomic<int64_t> received_at_ms = 0;

// timeout(1) and process managers send one request twice: to the process and to its group.
void on_signal(int signal_number) {
  constexpr int64_t kSameRequestMs = 1000;
  timespec now{};
  clock_gettime(CLOCK_MONOTONIC, &now);
  const int64_t now_ms = now.tv_sec * 1000 + now.tv_nsec / 1'000'000;
  if (received_signal == 0) {
    received_at_ms = now_ms;
    received_signal = signal_number;
  } else if (now_ms - received_at_ms >= kSameRequestMs) {
    die_of(signal_number);
  }
}

}  // namespace

void install_signal_handlers() {
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_NODEFER;  // and no SA_RESTART, so that a wait on a pipe ends
  for (const int signal_number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited {};
    sigaction(signal_number, nullptr, &inherited);
    if (inherited.sa_handler != SIG_IGN) sigaction(signal_number, &action, nullptr);
  }
  // These come back from write as errors.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
}

void check_interrupt() {
  if (const int signal_number = received_signal; signal_number != 0) {
    throw Interrupted{signal_number};
  }
}

void die_of(int signal_number) {
  std::signal(signal_number, SIG_DFL);
  std::raise(signal_number);
  _exit(128 + signal_number);  // the signal is blocked
}

}  // namespace vs::cli
