// The names of signals, which glibc has only from 2.32.
#pragma once

#include <csignal>

namespace tern {

// Such as "SIGSEGV", or null. A signal handler may call it.
constexpr const char* signal_name(int signal) {
    // As x86-64 and AArch64 number them.
    constexpr const char* names[] = {nullptr,    "SIGHUP",  "SIGINT",    "SIGQUIT", "SIGILL",  "SIGTRAP",   "SIGABRT",
                                     "SIGBUS",   "SIGFPE",  "SIGKILL",   "SIGUSR1", "SIGSEGV", "SIGUSR2",   "SIGPIPE",
                                     "SIGALRM",  "SIGTERM", "SIGSTKFLT", "SIGCHLD", "SIGCONT", "SIGSTOP",   "SIGTSTP",
                                     "SIGTTIN",  "SIGTTOU", "SIGURG",    "SIGXCPU", "SIGXFSZ", "SIGVTALRM", "SIGPROF",
                                     "SIGWINCH", "SIGPOLL", "SIGPWR",    "SIGSYS"};
    static_assert(sizeof names / sizeof *names == SIGSYS + 1 && SIGBUS == 7 && SIGCHLD == 17);
    return signal >= 0 && signal <= SIGSYS ? names[signal] : nullptr;
}

}  // namespace tern
