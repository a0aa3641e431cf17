// What a plan holds of the PBS, LSF, Grid Engine or Flux job that mpiexec runs in. Agents need it to spawn, and their
// own variables do not tell it.
#pragma once

#include <string>
#include <vector>

namespace tern::mpiexec {

struct BatchJob {
    enum class Scheduler { pbs, lsf, grid_engine, flux };

    struct Member {
        std::string name;  // as the scheduler spells it
        int number = 0;    // by which pbsdsh and flux know the host

        void serialise(auto& archive) { archive(name, number); }
    };

    Scheduler scheduler{};
    std::string tool;  // the scheduler's command that runs a task on a host; empty if agents are not started by one
    std::vector<Member> members;
    // "NAME=value". These hold on a host unless the scheduler gives the agent there a value of its own.
    std::vector<std::string> default_variables;

    void serialise(auto& archive) { archive(scheduler, tool, members, default_variables); }
};

}  // namespace tern::mpiexec
