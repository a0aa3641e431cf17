#include "tool/deadlock/doubt.hpp"

#include <linux/futex.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>

#include "base/call.hpp"
#include "comm/recovery/recovery.hpp"
#include "comm/session.hpp"
#include "engine/engine.hpp"
#include "launch/text.hpp"
#include "p2p/group.hpp"
#include "survey/procfs.hpp"
#include "transport/progress_thread.hpp"

namespace tern::tool {
namespace {

std::string doubt_because(std::string_view reason) { return fmt::format("rank {} {}", this_process().rank, reason); }

// The system call that a thread is blocked in, as proc(5) gives it. The number is negative if that is not known.
struct BlockingCall {
    explicit BlockingCall(const std::string& thread) {
        const std::string text = launch::read_file(thread + "/syscall").value_or("");
        const std::vector<std::string_view> words = launch::split(text, " ");
        if (words.size() <= std::size(arguments)) return;
        number = launch::to_number(words[0]).value_or(-1);
        for (std::size_t i = 0; i < std::size(arguments); ++i)
            arguments[i] = std::strtoull(words[i + 1].data(), nullptr, 16);
    }

    // As the threads of a pool idle: only another thread of the process, or a signal, ends the wait.
    bool waits_for_ever() const {
        switch (number) {
            case SYS_futex: return (arguments[1] & FUTEX_PRIVATE_FLAG) != 0 && arguments[3] == 0;
            case SYS_rt_sigtimedwait: return arguments[2] == 0;
            case SYS_ppoll: return arguments[1] == 0 && arguments[2] == 0;  // pause(), where that is no system call
#ifdef SYS_pause
            case SYS_pause:
#endif
            case SYS_rt_sigsuspend: return true;
            default: return false;
        }
    }

    bool is_epoll() const {
#ifdef SYS_epoll_wait
        if (number == SYS_epoll_wait) return true;
#endif
        return number == SYS_epoll_pwait;
    }

    int number = -1;
    std::uint64_t arguments[4]{};
};

// That library keeps one thread in epoll, which never calls MPI.
bool uses_pmix() {
    return std::ranges::any_of(survey::read_mappings("/proc/self/maps"), [](const survey::Mapping& mapping) {
        return mapping.path.find("/libpmix.so") != std::string::npos;
    });
}

// Those of alarm(), setitimer() and timer_create(). A timerfd wakes only a thread that waits on it.
bool has_armed_timer() {
    for (const auto which : {ITIMER_REAL, ITIMER_VIRTUAL, ITIMER_PROF})
        if (itimerval timer{}; getitimer(which, &timer) == 0 && timerisset(&timer.it_value)) return true;
    const std::string timers = launch::read_file("/proc/self/timers").value_or("");
    constexpr std::string_view key = "ID: ";
    for (const std::string_view line : launch::split(timers, "\n")) {
        const std::optional<int> id = line.starts_with(key) ? launch::to_number(line.substr(key.size())) : std::nullopt;
        itimerspec timer{};
        if (id && syscall(SYS_timer_gettime, *id, &timer) == 0 && (timer.it_value.tv_sec | timer.it_value.tv_nsec) != 0)
            return true;
    }
    return false;
}

}  // namespace

std::string DoubtFinder::look(std::span<const int> threads_asleep_in_mpi) {
    if (engine.transport().meets_other_jobs()) return doubt_because("has opened a port or knows another job");
    if (is_awaiting_release()) return doubt_because("waits for mpiexec to let it end");
    if (engine.background.is_working()) return doubt_because("runs a callback or a file access in the background");
    const std::vector<int> threads = survey::numbered_entries("/proc/self/task");
    if (threads.empty()) return doubt_because("cannot list its threads in /proc");

    const bool any_may_call = Session::highest_level() == ThreadLevel::multiple || several_threads_have_called();
    std::uint64_t ticks = 0;
    bool busy = false, in_epoll = false;
    int may_wake = 0;
    for (const int thread : threads) {
        if (std::count(threads_asleep_in_mpi.begin(), threads_asleep_in_mpi.end(), thread) > 0) continue;
        const std::string directory = fmt::format("/proc/self/task/{}", thread);
        const std::optional<survey::TaskStatus> status = survey::status_of_task(directory);
        if (status && status->name == transport::progress_thread_name) continue;
        if (any_may_call) return doubt_because("has another thread that may call MPI");
        busy |= !status || status->state != 'S';
        ticks += status ? status->ticks : 0;
        const BlockingCall call(directory);
        may_wake += !call.waits_for_ever();
        in_epoll |= call.is_epoll();
    }
    busy |= std::exchange(ticks_, ticks) != ticks;
    if (busy) return doubt_because("has another thread at work");
    if (may_wake > (in_epoll && uses_pmix() ? 1 : 0))
        return doubt_because("has a thread that waits with a time limit or on a descriptor");
    return has_armed_timer() ? doubt_because("has armed a timer") : "";
}

}  // namespace tern::tool
