// Who this process is in its job, and where the other ranks are.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "launch/placement.hpp"

namespace tern::launch {

// A random secret that only the job's own processes know. It appears in no command line or environment.
using JobKey = std::array<std::uint64_t, 2>;

// The parts of its machine that a rank is bound within. Only equality of the numbers means anything.
struct Location {
    int socket;
    int cache;  // of the last level
};

struct Job {
    std::uint32_t id = 0;  // random, or for a spawned job the next that its mpiexec has not given out
    JobKey key{};
    int rank = 0;
    int size = 1;
    int app_number = 0;  // which of mpiexec's programs this rank runs
    int universe_size = 1;

    // Among the ranks that share this machine's memory, in the order of their ranks.
    int local_index = 0;
    int local_size = 1;
    bool crowded = false;             // more ranks here than usable cores (affinity, cgroup quota)
    std::vector<Location> locations;  // by local index; empty if the launcher has not told them

    pid_t starter = 0;  // our own mpiexec or agent, whose descendants are all of the job

    bool tolerates_failures = false;  // the job goes on when a process is lost; see losses.hpp
    std::uint32_t supervisor = 0;     // then a random name, not zero, of the mpiexec whose log of losses it shares

    Placement placement{1};
    int machine = 0;  // this rank's, in the placement

    // Where the ranks really are, if TERN_TRANSPORT has set them apart. Only shared windows heed this.
    std::optional<Placement> real_placement;

    // -1 for a rank on another machine.
    int local_index_of(int other_rank) const {
        if (local_size == size) return other_rank;
        const Placement::Seat seat = placement.seat_of(other_rank);
        return seat.machine == machine ? seat.index : -1;
    }

    int rank_of_local(int index) const { return local_size == size ? index : placement.rank_at({machine, index}); }
};

// Meets the launcher on the first call. A program started without one is a job of one.
const Job& join();

// Only after join().
const Job& job();

// One empty memfd, common to the local ranks. It can be taken once.
Descriptor take_node_memory();

// An exit while active is a fault, or a loss: the rank skipped MPI_Finalize. The state may alternate.
void set_active(bool active);

// For MPI_Init, unlike a session: a rank that exits without starting MPI ends the job, even before any waits for it.
void require_all_ranks();

// Flushes stdio and ends every rank. Of the messages that several ranks give at once, mpiexec prints the first.
// It is printed as given, with a newline added. Works before join() too.
[[noreturn]] void abort_job(int status, std::string_view message);

}  // namespace tern::launch
