#include "launch/local_socket.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cerrno>
#include <cstddef>
#include <cstring>

#include "base/error.hpp"
#include "launch/machine.hpp"

namespace tern::launch {
namespace {

struct AbstractAddress {
    explicit AbstractAddress(std::string_view name)
        : length(offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, sizeof address.sun_path - 1)) {}
    const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address); }

    sockaddr_un address{.sun_family = AF_UNIX};
    socklen_t length;
};

struct alignas(cmsghdr) DescriptorSpace {
    char bytes[CMSG_SPACE(3 * sizeof(int))] = {};
};

Descriptor new_socket() { return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

// Whether to repeat a call that failed. A socket that another launcher made may be non-blocking.
bool ready_again(int socket, short event) {
    if (errno != EAGAIN) return errno == EINTR;
    pollfd request{socket, event, 0};
    return poll(&request, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

std::optional<pid_t> trusted_peer(const Descriptor& socket) {
    ucred peer{};
    socklen_t length = sizeof peer;
    if (getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &peer, &length) != 0 || peer.uid != geteuid()) return {};
    return peer.pid;
}

Descriptor claim_locally(std::string_view name) {
    Descriptor socket = new_socket();
    const AbstractAddress address(name);
    if (!socket || bind(socket.get(), address.get(), address.length) != 0) return {};
    return socket;
}

Listener listen_locally(std::string_view prefix) {
    Listener listener{.name = fmt::format("{}{:016x}", prefix, random_value<std::uint64_t>())};
    listener.socket = claim_locally(listener.name);
    if (!listener.socket || listen(listener.socket.get(), SOMAXCONN) != 0)
        fail_with_errno(ErrorClass::other, "cannot listen on a Unix socket");
    return listener;
}

std::array<Descriptor, 2> open_socket_pair(ErrorClass error_class) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        fail_with_errno(error_class, "cannot open a socket");
    return {Descriptor(ends[0]), Descriptor(ends[1])};
}

std::optional<Caller> accept_caller(int listener) {
    Descriptor socket(static_cast<int>(TEMP_FAILURE_RETRY(accept4(listener, nullptr, nullptr, SOCK_CLOEXEC))));
    if (!socket) fail_with_errno(ErrorClass::other, "cannot accept a rank's connection");
    const std::optional<pid_t> process = trusted_peer(socket);
    if (!process) return {};
    return Caller{std::move(socket), *process};
}

Descriptor connect_locally(std::string_view name) {
    Descriptor socket = new_socket();
    const AbstractAddress address(name);
    if (!socket || TEMP_FAILURE_RETRY(connect(socket.get(), address.get(), address.length)) != 0) return {};
    if (trusted_peer(socket)) return socket;
    errno = EACCES;
    return {};
}

bool send_all(int socket, std::string_view bytes, std::span<const int> descriptors) {
    while (!bytes.empty()) {
        iovec data{const_cast<char*>(bytes.data()), bytes.size()};
        msghdr message{.msg_iov = &data, .msg_iovlen = 1};
        DescriptorSpace space;
        if (!descriptors.empty()) {
            message.msg_control = space.bytes;
            message.msg_controllen = CMSG_SPACE(descriptors.size_bytes());
            cmsghdr* header = CMSG_FIRSTHDR(&message);
            header->cmsg_len = CMSG_LEN(descriptors.size_bytes());
            header->cmsg_level = SOL_SOCKET;
            header->cmsg_type = SCM_RIGHTS;
            std::memcpy(CMSG_DATA(header), descriptors.data(), descriptors.size_bytes());
        }
        const ssize_t sent = sendmsg(socket, &message, MSG_NOSIGNAL);
        if (sent < 0 && ready_again(socket, POLLOUT)) continue;
        if (sent < 0) return false;
        bytes.remove_prefix(sent);
        descriptors = {};
    }
    return true;
}

bool receive_some(int socket, std::string& bytes, std::vector<Descriptor>& descriptors) {
    char block[4096];
    iovec data{block, sizeof block};
    DescriptorSpace space;
    msghdr message{.msg_iov = &data, .msg_iovlen = 1, .msg_control = space.bytes, .msg_controllen = sizeof space.bytes};
    ssize_t length = 0;
    while ((length = recvmsg(socket, &message, MSG_CMSG_CLOEXEC)) < 0 && ready_again(socket, POLLIN)) {
    }
    if (length <= 0) return false;
    bytes.append(block, length);
    if (cmsghdr* header = CMSG_FIRSTHDR(&message); header && header->cmsg_type == SCM_RIGHTS) {
        const auto* numbers = reinterpret_cast<const int*>(CMSG_DATA(header));
        for (const int number : std::span(numbers, (header->cmsg_len - CMSG_LEN(0)) / sizeof(int)))
            descriptors.emplace_back(number);
    }
    return true;
}

}  // namespace tern::launch
