// Unix sockets between one user's processes on one machine, which can carry descriptors.
//
// Their names are abstract, so they leave no file behind. Anyone can reach such a name: both ends check the other's
// user.
#pragma once

#include <sys/types.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace tern::launch {

struct Listener {
    Descriptor socket;
    std::string name;
};

struct Caller {
    Descriptor socket;
    pid_t process;
};

// The name is `prefix` and a random number.
Listener listen_locally(std::string_view prefix);

// Holds the name until the descriptor is closed. Gives none if another process on this machine holds it.
Descriptor claim_locally(std::string_view name);

// Two connected sockets. Throws `error_class` on failure.
std::array<Descriptor, 2> open_socket_pair(ErrorClass error_class);

// Gives nothing for another user's process.
std::optional<Caller> accept_caller(int listener);

// Gives no descriptor, and the reason in errno, on failure.
Descriptor connect_locally(std::string_view name);

// The process at the other end, if it is this user's. Its id is zero if it lies outside our PID namespace.
std::optional<pid_t> trusted_peer(const Descriptor& socket);

// Says whether the peer was still there. At most three descriptors go with the bytes.
bool send_all(int socket, std::string_view bytes, std::span<const int> descriptors = {});

// Waits for some bytes and appends them, and any descriptors. Says whether the peer was still there.
bool receive_some(int socket, std::string& bytes, std::vector<Descriptor>& descriptors);

}  // namespace tern::launch
