// What a rank is doing, as it travels to whoever reports on the job: rank 0, mpiexec or `tern ps`.
#pragma once

#include <string>
#include <vector>

#include "base/system.hpp"
#include "base/types.hpp"
#include "survey/code_place.hpp"

namespace tern::survey {

inline constexpr int no_rank = -1;

struct Lock {
    std::uint64_t window = 0;
    Aint begin = 0;
    Aint end = 0;
    bool exclusive = false;

    void serialise(auto& archive) { archive(window, begin, end, exclusive); }
};

// One thing that a rank waits for or holds.
struct Item {
    enum class Kind {
        receive,
        send,
        held_send,   // it would have been buffered but for --check
        unreceived,  // a message that has arrived, and that no receive accepts
        // In these the peer is a target of a window; any_source stands for all.
        answer,
        wanted_lock,
        held_lock,
    };

    Kind kind = Kind::receive;
    int peer = any_source;   // in the context
    int job_rank = no_rank;  // the same process in the job, unless it belongs to another
    int tag = any_tag;
    Count bytes = 0;
    std::string context;
    Lock lock;

    void serialise(auto& archive) { archive(kind, peer, job_rank, tag, bytes, context, lock); }
};

// A rank with several threads asleep in MPI has a state for each.
struct RankState {
    int rank = 0;
    std::string call;        // the procedure that it sleeps in or polls with, or empty
    std::string activity;    // words such as "running"; with a call, only those that say how it polls
    Nanoseconds expiry = 0;  // of a poll's state, on its machine's monotonic clock: nobody withdraws that
    Stack stack;
    std::string context;  // on which the call has traffic of its own, as a collective does
    std::vector<Item> items;
    Count items_left_out = 0;
    std::vector<int> waits_for;  // ranks of the job

    bool polls() const { return expiry != 0; }
    void serialise(auto& archive) {
        archive(rank, call, activity, expiry, stack, context, items, items_left_out, waits_for);
    }
};

using RankStates = std::vector<RankState>;

struct RankProcess {
    int rank = 0;
    int id = 0;
    std::string host;

    void serialise(auto& archive) { archive(rank, id, host); }
};

// A job, or one machine's part of it.
struct JobState {
    std::uint32_t id = 0;
    int size = 0;
    std::string command;
    bool spawned = false;
    int ranks_seen = 0;
    RankStates states;
    std::vector<RankProcess> processes;  // of the ranks that have not ended

    void serialise(auto& archive) { archive(id, size, command, spawned, ranks_seen, states, processes); }
};

using JobStates = std::vector<JobState>;

}  // namespace tern::survey
