// Ctrl-C, SIGTERM and SIGHUP unwind the command, so that it leaves nothing half done. Another one,
// a second or more later, ends the process at once.
#pragma once

namespace vs::cli {

// Not a std::exception, so that nothing but main handles it.
struct Interrupted {
  int signal_number;
};

void install_signal_handlers();

// Throws Interrupted if a signal has asked for that. Long loops call this, or report progress.
void check_interrupt();

// Ends the process as the signal would have, which tells a calling shell to stop too.
[[noreturn]] void die_of(int signal_number);

}  // namespace vs::cli
