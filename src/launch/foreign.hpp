// Joins a job that another launcher started: Slurm's srun, Hydra, or Open MPI's.
#pragma once

#include "launch/client.hpp"

namespace tern::launch {

// Gives nothing if none of them started this process.
std::optional<Membership> join_foreign_launcher();

// Throws if the environment shows this process to be one of several that some launcher started.
void refuse_unknown_launcher();

// These two set the job's rank, size, app number and universe size.
std::unique_ptr<Client> connect_by_pmi(Job& job);
std::unique_ptr<Client> connect_by_pmix(Job& job);

// Ends the job of a rank that exits while it is active. Not every launcher would notice.
[[noreturn]] void abort_for_skipped_finalize();

}  // namespace tern::launch
