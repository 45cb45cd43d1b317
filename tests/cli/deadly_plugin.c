/* A plugin that kills the process that loads it, as a strict security policy would. */
#include <signal.h>

__attribute__((constructor)) static void die(void) { raise(SIGKILL); }
