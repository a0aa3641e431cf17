// Judges ranks that exit without ever starting MPI. That is a fault only if others of their job depend on them: always
// after MPI_Init, and with sessions once a rank is found waiting for one.
#pragma once

#include <map>

#include "mpiexec/surveyor.hpp"

namespace tern::mpiexec {

class Attendance {
public:
    // Takes the rank and its name.
    using FaultHandler = std::function<void(ProcessId, const std::string&)>;

    Attendance(Surveyor& surveyor, FaultHandler on_fault) : surveyor_(surveyor), on_fault_(std::move(on_fault)) {}

    // Takes `joined`, `all_needed` and `absent`.
    void note(const Message& message);

    std::size_t jobs() const { return jobs_.size(); }

private:
    struct Job {
        bool some_rank_joined = false;
        bool all_needed = false;
        std::map<int, std::string> absent;  // the names of ranks
    };

    void look_for_waiters(const survey::JobStates& states);
    void report(std::uint32_t job, int rank);

    Surveyor& surveyor_;
    FaultHandler on_fault_;
    std::map<std::uint32_t, Job> jobs_;  // by id
    Nanoseconds time_between_looks_ = 250 * millisecond;
    Timer next_look_{[this] { surveyor_.survey(jobs(), [this](const auto& states) { look_for_waiters(states); }); }};
};

}  // namespace tern::mpiexec
