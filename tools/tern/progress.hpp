// Shows on standard error how far a long piece of work is, from its first second on.
#pragma once

#include <unistd.h>

#include <cstdio>

#include "base/system.hpp"

namespace tern::command {

class Progress {
public:
    Progress(const char* work, double total) : work_(work), total_(total) {}
    Progress(const Progress&) = delete;
    Progress& operator=(const Progress&) = delete;
    ~Progress() {
        if (shown_ && terminal_) std::fputs("\r\033[K", stderr);
    }

    void advance(double amount) {
        done_ += amount;
        const Nanoseconds now = monotonic_time();
        if (now < next_) return;
        next_ = now + (terminal_ ? second / 10 : 5 * second);
        shown_ = true;
        std::fprintf(stderr, terminal_ ? "\rtern: %s: %.0f%%" : "tern: %s: %.0f%%\n", work_, 100 * done_ / total_);
    }

private:
    static constexpr Nanoseconds second = 1'000'000'000;

    const char* work_;
    double total_;
    double done_ = 0;
    Nanoseconds next_ = monotonic_time() + second;
    bool terminal_ = isatty(STDERR_FILENO) != 0;
    bool shown_ = false;
};

}  // namespace tern::command
