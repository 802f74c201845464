#include <signal.h>

/* Starts a program as a parent's worker thread would: with signals blocked. */
__attribute__((constructor)) static void block(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    sigaddset(&set, SIGQUIT);
    sigprocmask(SIG_BLOCK, &set, 0);
}
