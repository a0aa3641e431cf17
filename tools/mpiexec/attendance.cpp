#include "mpiexec/attendance.hpp"

#include <algorithm>

namespace tern::mpiexec {

void Attendance::note(const Message& message) {
    Job& job = jobs_[message.job];
    job.some_rank_joined |= message.kind == Message::Kind::joined;
    job.all_needed |= message.kind == Message::Kind::all_needed;
    if (message.kind == Message::Kind::absent) job.absent[message.number] = message.text;
    while (job.all_needed && !job.absent.empty()) report(message.job, job.absent.begin()->first);
    if (job.some_rank_joined && !job.absent.empty()) next_look_.expire_within(time_between_looks_);
}

void Attendance::look_for_waiters(const survey::JobStates& states) {
    constexpr Nanoseconds most_time_between_looks = 8 * second;
    for (const survey::JobState& job : states) {
        const std::map<int, std::string>& absent = jobs_[job.id].absent;
        for (const survey::RankState& state : job.states)
            for (const int rank : state.waits_for)
                if (absent.contains(rank) && !state.polls()) report(job.id, rank);
    }
    time_between_looks_ = std::min(2 * time_between_looks_, most_time_between_looks);
    next_look_.expire_within(time_between_looks_);
}

void Attendance::report(std::uint32_t job, int rank) {
    const std::string name = jobs_[job].absent.extract(rank).mapped();
    on_fault_({job, rank}, name);
}

}  // namespace tern::mpiexec
