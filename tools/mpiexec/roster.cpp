#include "mpiexec/roster.hpp"

#include <algorithm>

#include "launch/archive.hpp"

namespace tern::mpiexec {

void Roster::Job::set(int rank, State state) {
    State& present = ranks.at(rank);
    if (present >= State::exited) return;
    active += (state == State::active) - (present == State::active);
    starting -= present == State::starting;
    ended += state >= State::absent && present < State::absent;
    present = state;
}

void Roster::enrol(std::uint32_t job, int size) { jobs_[job] = {std::vector(size, State::starting), false, 0, size}; }

void Roster::note(const Message& message) {
    const auto found = jobs_.find(message.job);
    if (found == jobs_.end()) return;
    Job& job = found->second;
    const int rank = message.number;
    switch (message.kind) {
        case Message::Kind::all_needed: job.all_needed = true; return;
        case Message::Kind::activated: return job.set(rank, State::active);
        case Message::Kind::died: lose({message.job, {rank}}); return;
        case Message::Kind::absent: job.set(rank, State::absent); break;
        case Message::Kind::exited: job.set(rank, State::exited); break;
        case Message::Kind::disbanded: jobs_.erase(found); break;
        case Message::Kind::finalised:
            job.set(rank, State::finalised);
            requests_.erase({message.job, rank});
            break;
        case Message::Kind::release_wanted:
            job.set(rank, State::asking);
            requests_[{message.job, rank}] = launch::decode<ReleaseRequest>(message.text);
            break;
        default: break;
    }
    if (!job_needs_others(message.job)) grant_releases();
}

std::vector<ProcessId> Roster::lose(const Charges& charges) {
    std::vector<ProcessId> lost;
    const auto enter = [&](std::uint32_t id, int rank) {
        const auto job = jobs_.find(id);
        if (job == jobs_.end() || job->second.ranks.at(rank) >= State::exited) return;
        job->second.set(rank, State::lost);
        requests_.erase({id, rank});
        lost.push_back({id, rank});
    };
    for (const int rank : charges.ranks) enter(charges.job, rank);
    for (const std::uint32_t id : charges.spawned_jobs) {
        for (int rank = 0; jobs_.contains(id) && rank < std::ssize(jobs_.at(id).ranks); ++rank) enter(id, rank);
    }
    if (lost.empty()) return lost;

    has_losses_ = true;
    std::vector<Loss> entries;
    entries.reserve(lost.size());
    for (const ProcessId process : lost) entries.push_back({process.job, process.rank});
    agent_({.kind = Message::Kind::losses, .text = launch::encode(entries)});
    grant_releases();
    return lost;
}

// A job under another mpiexec is not ours to wait for.
bool Roster::job_needs_others(std::uint32_t id) const {
    const auto job = jobs_.find(id);
    return job != jobs_.end() && job->second.may_need_others();
}

void Roster::grant_releases() {
    std::erase_if(requests_, [this](const auto& entry) {
        const auto& [process, request] = entry;
        if (std::ranges::any_of(request.jobs, [this](std::uint32_t id) { return job_needs_others(id); })) return false;
        agent_({Message::Kind::released, process.second, launch::encode(request.serial), {}, process.first});
        return true;
    });
}

long Roster::count_living() const {
    long count = 0;
    for (const auto& [id, job] : jobs_) count += std::ssize(job.ranks) - job.ended;
    return count;
}

// A rank may have ended since its agent looked at it.
void Roster::add_ended_ranks(survey::JobState& surveyed) const {
    const auto job = jobs_.find(surveyed.id);
    if (job == jobs_.end()) return;
    const std::vector<State>& ranks = job->second.ranks;
    const auto has_ended = [&](const auto& each) { return ranks.at(each.rank) >= State::absent; };
    std::erase_if(surveyed.states, has_ended);
    surveyed.ranks_seen += job->second.ended - static_cast<int>(std::erase_if(surveyed.processes, has_ended));
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        if (ranks[rank] >= State::absent)
            surveyed.states.push_back({.rank = rank, .activity = ranks[rank] == State::lost ? "lost" : "ended"});
    }
}

bool Roster::has_survivors() const {
    return std::ranges::any_of(jobs_, [](const auto& job) {
        return std::ranges::any_of(job.second.ranks, [](State state) { return state != State::lost; });
    });
}

}  // namespace tern::mpiexec
