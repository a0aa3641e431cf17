// Open MPI's rank files, with lines such as "rank 1=node2 slot=0:2-3".
#pragma once

#include "mpiexec/hosts.hpp"
#include "mpiexec/plan.hpp"

namespace tern::mpiexec {

struct RankFile {
    std::string path;
    // Both by rank.
    Words hosts;
    Words processors;

    // "+n2" stands for the third of the job's `hosts`, which are without repeats.
    const std::string& host_of(long rank, const HostList& job_hosts) const;
};

RankFile read_rank_file(const std::string& path);

}  // namespace tern::mpiexec
