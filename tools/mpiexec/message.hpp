// What the head of a job, the agents below it and their ranks tell each other.
#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "launch/pmi_line.hpp"

namespace tern::mpiexec {

struct Message {
    enum class Kind {
        // Towards the head.
        started,       // the sender and all below it have started their ranks
        refused,       // they cannot: `text` says why, and `number` is the status
        spawn,         // `text` is a SpawnRequest; it goes no further than the rank's own agent
        output,        // `text` from rank `number`'s standard output; empty at its end
        error_output,  // the same for standard error
        failure,       // the job must end with status `number` and the message `text`; `key` may be a Stack
        crashed,       // `text` is the Crash of a rank, whose `failure` may follow
        processes,     // `text` lists some of those on the host `key`, for debuggers
        lost,          // a `failure` for an agent of a step, to which the agent that runs srun adds what that has said
        late_status,   // a rank exited with status `number` after MPI_Finalize
        joined,        // some rank has initialised MPI
        all_needed,    // and in a way that needs every rank of its job
        absent,        // rank `number`, whose name is `text`, has exited without doing so
        id_wanted,     // for a job of `number` ranks that is to be spawned
        put,           // `key` has the value `text`
        get,           // asks for the value of `key`
        fence,         // the sender and all below it have reached the barrier
        input_taken,   // the rank has read the last `input`
        surveyed,      // answers `survey`: `text` is the JobState of one machine
        done,      // all ranks here and below have ended, but other processes remain; answered by `release` or `stop`
        finished,  // an agent's last message

        // The same way, only where failures are tolerated.
        activated,       // rank `number` has started MPI
        finalised,       // and ended it
        exited,          // it has ended well
        died,            // it can no longer run, and has not ended well
        obituary,        // `text` says how a rank has died, and `number` is its status
        host_lost,       // `text` says which; `key` is the Charges of its agent
        release_wanted,  // by rank `number`; `text` is a ReleaseRequest
        disbanded,       // the job could not be spawned
        spawn_at_head,   // a `spawn` whose job must not depend on the spawner's host; `key` comes back in `spawned`

        // Towards the ranks.
        plan,      // the first message to an agent; `number` says whether ssh has started it
        value,     // answers `get` with `key` and `text`, which is empty if there is no value
        fenced,    // all ranks have reached the barrier
        spawned,   // answers `spawn`; `text` is empty and `job` is the new one, or `text` says why not
        id,        // answers the oldest `id_wanted` with `job`
        input,     // `text` for a rank's standard input; empty at its end
        survey,    // tell what the ranks are doing; with a `text`, take their stacks too
        signal,    // pass signal `number` on
        stop,      // end the ranks, beginning with signal `number`
        release,   // the job has ended well, so what its ranks have left running may stay
        losses,    // `text` lists the next entries of the log
        released,  // answers the `release_wanted` of rank `number` in `job`; `text` is its serial

        heartbeat,  // `text`, if any, is the SSH_CONNECTION that the link runs over
    };

    static constexpr int own_words = -1;  // the `number` of output that is not a rank's

    Kind kind = Kind::heartbeat;
    int number = 0;
    std::string text;
    std::string key;
    std::uint32_t job = 0;  // the id of the job that a message towards the head is about

    void serialise(auto& archive) { archive(kind, number, text, key, job); }
};

// A key is the name of a store, a slash and the key within that store.
inline bool is_service_name(const std::string& key) { return key.starts_with(std::string(launch::name_store) + '/'); }

using Recipient = std::function<void(const Message&)>;

// The way towards the head.
struct Superior {
    Recipient tell;
    // While this holds, output is left in the ranks' pipes.
    std::function<bool()> congested;
};

}  // namespace tern::mpiexec
