#include "tool/deadlock/doubt.hpp"

#include <sys/syscall.h>

#include <algorithm>

#include "base/call.hpp"
#include "comm/session.hpp"
#include "launch/text.hpp"
#include "p2p/group.hpp"
#include "p2p/stand_in.hpp"
#include "survey/procfs.hpp"
#include "transport/transport.hpp"

namespace tern::tool {
namespace {

Doubt doubt_because(Doubt::Level level, std::string_view reason) {
    return {level, fmt::format("rank {} {}", this_process().rank, reason)};
}

// Pools of threads idle on a futex or in epoll. A thread in one of these calls is rather on its way somewhere.
bool sleeps_or_reads(const std::string& thread) {
    const std::string text = launch::read_file(thread + "/syscall").value_or("");
    const int number = launch::to_number(std::string_view(text).substr(0, text.find(' '))).value_or(-1);
    return number == SYS_nanosleep || number == SYS_clock_nanosleep || number == SYS_read || number == SYS_wait4;
}

}  // namespace

Doubt DoubtFinder::look(std::span<const int> threads_asleep_in_mpi) {
    using enum Doubt::Level;
    if (transport::wire.meets_other_jobs()) return doubt_because(lasting, "has opened a port or knows another job");
    if (stand_in_is_working()) return doubt_because(lasting, "runs a callback in the background");
    const std::vector<int> threads = survey::numbered_entries("/proc/self/task");
    if (threads.empty()) return doubt_because(lasting, "cannot list its threads in /proc");

    const bool any_may_call = Session::highest_level() == ThreadLevel::multiple || several_threads_have_called();
    Doubt doubt;
    std::uint64_t ticks = 0;
    bool busy = false;
    for (const int thread : threads) {
        if (std::count(threads_asleep_in_mpi.begin(), threads_asleep_in_mpi.end(), thread) > 0) continue;
        const std::string directory = fmt::format("/proc/self/task/{}", thread);
        const std::optional<survey::TaskStatus> status = survey::status_of_task(directory);
        if (status && (status->name == "tern-network" || status->name == "tern-windows")) continue;
        if (any_may_call) return doubt_because(lasting, "has another thread that may call MPI");
        busy |= !status || status->state != 'S';
        ticks += status ? status->ticks : 0;
        if (sleeps_or_reads(directory)) doubt = doubt_because(passing, "has a thread that sleeps or reads");
    }
    busy |= std::exchange(ticks_, ticks) != ticks;
    return busy ? doubt_because(lasting, "has another thread at work") : doubt;
}

}  // namespace tern::tool
