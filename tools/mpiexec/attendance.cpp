#include "mpiexec/attendance.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tern::mpiexec {

void Attendance::note(const Message& message) {
    Job& job = jobs_[message.job];
    job.some_rank_joined |= message.kind == Message::Kind::joined;
    job.all_needed |= message.kind == Message::Kind::all_needed;
    if (message.kind == Message::Kind::absent) job.absent[message.number] = message.text;
    if (job.absent.empty()) return;
    if (job.all_needed) report(job.absent.begin()->second);
    if (job.some_rank_joined) next_look_.expire_within(time_between_looks_);
}

void Attendance::look_for_waiters(const survey::JobStates& states) {
    constexpr Nanoseconds most_time_between_looks = 8 * second;
    for (const survey::JobState& job : states) {
        const std::map<int, std::string>& absent = jobs_[job.id].absent;
        for (const survey::RankState& state : job.states)
            for (const int rank : state.waits_for)
                if (const auto found = absent.find(rank); found != absent.end() && !state.polls())
                    return report(found->second);
    }
    time_between_looks_ = std::min(2 * time_between_looks_, most_time_between_looks);
    next_look_.expire_within(time_between_looks_);
}

void Attendance::report(const std::string& absent_rank) const {
    on_fault_(fmt::format("mpiexec: {} exited without calling MPI_Init, for which other ranks wait", absent_rank));
}

}  // namespace tern::mpiexec
