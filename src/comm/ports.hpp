// Ports, at which groups of processes meet that share no communicator.
//
// A port's name holds its owner's contact, so whoever has the name may connect. A client knocks, the server welcomes it
// when it accepts, and the client says whether it is still waiting. Then the two leaders join their sides.
// A name, and an info, count only at the root.
#pragma once

#include <functional>
#include <string>

#include "comm/communicator.hpp"

namespace tern {

std::string open_port();
void close_port(std::string_view name);

// The root calls `prepare` for the name, and `check` while it waits. If either throws, all of `comm` do.
Ref<Communicator> accept_at_port(
    Communicator& comm, int root, const std::function<std::string_view()>& prepare,
    const std::function<void()>& check = [] {});
Ref<Communicator> connect_to_port(Communicator& comm, int root, std::string_view name, const Info* info);

// MPI_Comm_join: meets the process at the other end of a connected stream socket.
Ref<Communicator> join_over_socket(int socket);

}  // namespace tern
