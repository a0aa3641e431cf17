// The head's record of every process under an mpiexec that tolerates failures, and the source of the log of losses.
//
// A process that has exited or is lost stays so. Each is entered in the log at most once.
#pragma once

#include <map>
#include <vector>

#include "base/types.hpp"
#include "mpiexec/message.hpp"
#include "mpiexec/plan.hpp"
#include "survey/rank_state.hpp"

namespace tern::mpiexec {

// The text of `release_wanted`.
struct ReleaseRequest {
    int serial = 0;
    std::vector<std::uint32_t> jobs;

    void serialise(auto& archive) { archive(serial, jobs); }
};

// The processes that an agent answers for: some ranks of its job, and the jobs that were spawned there.
struct Charges {
    std::uint32_t job = 0;
    std::vector<int> ranks;
    std::vector<std::uint32_t> spawned_jobs;

    void serialise(auto& archive) { archive(job, ranks, spawned_jobs); }
};

class Roster {
public:
    // `agent` gets the messages `losses` and `released`.
    explicit Roster(Recipient agent) : agent_(std::move(agent)) {}

    void enrol(std::uint32_t job, int size);
    // Takes `all_needed`, `absent`, `activated`, `finalised`, `exited`, `died`, `release_wanted` and `disbanded`.
    void note(const Message& message);
    // Gives those that had not ended yet.
    std::vector<ProcessId> lose(const Charges& charges);

    bool has_losses() const { return has_losses_; }
    bool has_survivors() const;

    // The processes that their agents still report in a survey.
    long count_living() const;
    // Adds the other ranks of a job that has been surveyed.
    void add_ended_ranks(survey::JobState& surveyed) const;

private:
    enum class State { starting, active, asking, finalised, absent, exited, lost };

    struct Job {
        std::vector<State> ranks;
        bool all_needed = false;
        int active = 0;
        int starting = 0;
        int ended = 0;

        void set(int rank, State state);
        bool may_need_others() const { return active > 0 || (all_needed && starting > 0); }
    };

    bool job_needs_others(std::uint32_t id) const;
    void grant_releases();

    Recipient agent_;
    std::map<std::uint32_t, Job> jobs_;
    std::map<std::pair<std::uint32_t, int>, ReleaseRequest> requests_;  // by job and rank
    bool has_losses_ = false;
};

}  // namespace tern::mpiexec
