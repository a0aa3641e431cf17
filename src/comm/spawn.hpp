// Starting more processes, and the names under which ports are published. The launcher does both; the new job's world
// then connects to a port of the root that spawned it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "comm/communicator.hpp"

namespace tern {

struct SpawnCommand {
    std::vector<std::string> words;  // the program and its arguments
    int processes;
    Ref<Info> info;  // may be null
};

// The root calls `commands`. If that throws, or a program cannot be started, all of `comm` throw.
Ref<Communicator> spawn(Communicator& comm, int root, const std::function<std::vector<SpawnCommand>()>& commands);

// For MPI_Init. Does nothing in a job that was not spawned.
void connect_to_parent(Communicator& world);
// Null if there is none, or if the program has freed it.
Communicator* parent_communicator();

void publish_port(std::string_view service, std::string_view port);
void unpublish_port(std::string_view service);
std::string lookup_port(std::string_view service);

}  // namespace tern
