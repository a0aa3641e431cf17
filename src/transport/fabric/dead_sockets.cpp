#include "transport/fabric/dead_sockets.hpp"

#include <sys/socket.h>

#include <filesystem>

#include "launch/text.hpp"
#include "transport/fabric/tcp_probe.hpp"

namespace tern::transport::fabric {
namespace {

// Empty for what is no connected socket.
std::string address_by(decltype(getsockname) ask, int socket) {
    sockaddr_storage address{};
    socklen_t size = sizeof address;
    if (ask(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return {};
    return {reinterpret_cast<const char*>(&address), size};
}

}  // namespace

void shut_down_sockets(std::string_view own, const DeadAddresses& dead) {
    std::error_code error;
    for (std::filesystem::directory_iterator entry("/proc/self/fd", error), end; entry != end; entry.increment(error)) {
        const int socket = launch::to_number(entry->path().filename().native()).value_or(-1);
        const std::string peer = address_by(getpeername, socket);
        if (dead.endpoints.contains(peer) ||
            (dead.hosts.contains(with_port(peer, 0)) && address_by(getsockname, socket) == own))
            shutdown(socket, SHUT_RDWR);
    }
}

}  // namespace tern::transport::fabric
