// What dynamic processes need of the launcher: new jobs, and names for ports.
//
// mpiexec serves these calls. A process that mpiexec did not start gets an mpiexec of its own on first use, and waits
// for that at its exit. The calls follow join() and block with the core's lock held.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tern::launch {

struct SpawnedProgram {
    std::vector<std::string> command;  // the program and its arguments
    int ranks = 1;
    std::string directory;               // from the caller's working directory
    std::string search_path;             // tried before PATH
    std::string hosts;                   // as for -host
    std::string host_file;               // with neither, the ranks run on the caller's host
    std::vector<std::string> variables;  // "NAME=value"

    void serialise(auto& archive) { archive(command, ranks, directory, search_path, hosts, host_file, variables); }
};

struct SpawnRequest {
    std::vector<SpawnedProgram> programs;
    std::string parent_port;
    std::string working_directory;

    void serialise(auto& archive) { archive(programs, parent_port, working_directory); }
};

// Starts a new job, with an id, a key and shared memory of its own, and returns the id when its processes run.
// Its output joins ours, mpiexec waits for it, and a fault in either job ends both.
// Throws ErrorClass::spawn, and leaves nothing running, if a program cannot be started.
std::uint32_t spawn(std::span<const SpawnedProgram> programs, std::string_view parent_port);

// What was given to spawn(); empty in a job that was not spawned.
std::string_view parent_port();

// A name is seen by all jobs under the same mpiexec, and by the user's other jobs on the hosts that those run on.
// It lasts until it is unpublished or that mpiexec ends. The two that change a name say whether it was free,
// or published, under this mpiexec.
bool publish_name(std::string_view service, std::string_view port);
bool unpublish_name(std::string_view service);
std::optional<std::string> lookup_name(std::string_view service);

}  // namespace tern::launch
