// What mpiexec tells a job that tolerates failures: which processes are lost, and when a process may stop serving
// the others. These calls are only for such a job, and follow join().
//
// One mpiexec keeps one log of losses over all its jobs. Every process gets the same entries in the same order from the
// first on, even if it was spawned later. A process is entered only once it can no longer run.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "base/types.hpp"

namespace tern::launch {

struct News {
    std::vector<ProcessId> losses;  // the next entries of the log
    bool is_released = false;       // answers the latest ask_for_release(), once
};

// Readable while there is news. It stays open for the life of the process.
int news_descriptor();

// Never blocks. One thread at a time may call it, while others use the launcher.
News take_news();

// The losses that take_news() will give, for a thread that keeps all others from calling it. The descriptor stays
// readable.
std::vector<ProcessId> foresee_losses();

// For a process that has nothing left to do but serve others. It is released once every process of these jobs has
// asked too, is not active or is lost. One that has yet to reach MPI_Init is waited for. A further call replaces
// the request, and set_active(false) withdraws it. Needs the core's lock, and awaits no answer.
void ask_for_release(std::span<const std::uint32_t> jobs);

}  // namespace tern::launch
