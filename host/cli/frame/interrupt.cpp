#include "cli/frame/interrupt.hpp"

#include <unistd.h>

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace vs::cli {
namespace {

std::atomic<int> received_signal = 0;

}  // namespace

void install_signal_handlers() {
  struct sigaction action {};
  action.sa_handler = [](int signal_number) { received_signal = signal_number; };
  action.sa_flags = SA_RESETHAND;  // and no SA_RESTART, so that a wait on a pipe ends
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
