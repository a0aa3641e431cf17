#include "mpiexec/port.hpp"

#include <netdb.h>
#include <netinet/in.h>
#include <netinet/tcp.h>

#include <cstring>

#include "base/error.hpp"
#include "launch/text.hpp"

namespace tern::mpiexec {
namespace {

// Beyond this many the oldest is dropped, so that they cannot use up our descriptors.
constexpr std::size_t most_strangers = 128;
// For so long the kernel keeps a caller that says nothing from us. One of ours thus comes with its secret, and cannot
// be dropped as the oldest.
constexpr int seconds_to_defer = 60;

struct SocketAddress {
    sockaddr_storage storage{};
    socklen_t length = sizeof storage;

    sockaddr* get() { return reinterpret_cast<sockaddr*>(&storage); }
};

SocketAddress parse_address(const std::string& address, const std::string& port) {
    const addrinfo hints{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV};
    addrinfo* found = nullptr;
    if (getaddrinfo(address.c_str(), port.c_str(), &hints, &found) != 0)
        fail(ErrorClass::other, "{:?} with port {:?} is not an IP address", address, port);
    SocketAddress parsed{.length = found->ai_addrlen};
    std::memcpy(&parsed.storage, found->ai_addr, found->ai_addrlen);
    freeaddrinfo(found);
    return parsed;
}

Contact own_end_of(const Descriptor& socket) {
    SocketAddress own;
    char address[NI_MAXHOST];
    char port[NI_MAXSERV];
    if (getsockname(socket.get(), own.get(), &own.length) != 0 ||
        getnameinfo(own.get(), own.length, address, sizeof address, port, sizeof port,
                    NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        fail_with_errno(ErrorClass::other, "cannot tell a socket's address");
    return {address, port};
}

Descriptor open_socket(const SocketAddress& peer, int type) {
    Descriptor opened(socket(peer.storage.ss_family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!opened) fail_with_errno(ErrorClass::other, "cannot open a socket");
    return opened;
}

void set_tcp_option(const Descriptor& socket, int option, int value) {
    setsockopt(socket.get(), IPPROTO_TCP, option, &value, sizeof value);
}

// Takes the same time wherever they differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
    int difference = 0;
    for (std::size_t index = 0; index < secret.size(); ++index) difference |= given[index] ^ secret[index];
    return difference == 0;
}

}  // namespace

// Without bind(), listen() takes a free port on all addresses. Accepted sockets inherit the options.
Port::Port(const std::string& peer, std::string secret, std::function<void(Descriptor)> admit)
    : admit_(std::move(admit)) {
    Descriptor socket = open_socket(parse_address(peer, "0"), SOCK_STREAM);
    set_tcp_option(socket, TCP_NODELAY, 1);
    set_tcp_option(socket, TCP_DEFER_ACCEPT, seconds_to_defer);
    if (listen(socket.get(), SOMAXCONN) != 0) fail_with_errno(ErrorClass::other, "cannot listen on a TCP port");
    contact_ = {own_address_towards(peer), own_end_of(socket).port, std::move(secret)};
    listener_.emplace(std::move(socket), POLLIN, [this] { accept(); });
}

void Port::accept() {
    strangers_.remove_if([](const Stranger& stranger) { return !stranger.socket->is_open(); });
    if (strangers_.size() == most_strangers) strangers_.pop_front();
    Descriptor socket(accept4(listener_->descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
    if (!socket) return;
    Stranger& stranger = strangers_.emplace_back();
    stranger.socket.emplace(std::move(socket), POLLIN, [this, &stranger] { hear(stranger); });
}

// What follows the secret is left for the link.
void Port::hear(Stranger& stranger) {
    std::string block(contact_.secret.size() - stranger.received.size(), '\0');
    const ssize_t length = read(stranger.socket->descriptor(), block.data(), block.size());
    if (length < 0 && errno == EAGAIN) return;
    if (length <= 0) return stranger.socket->close();
    stranger.received.append(block, 0, length);
    if (stranger.received.size() < contact_.secret.size()) return;
    Descriptor socket = stranger.socket->release();
    if (is_same_secret(stranger.received, contact_.secret)) admit_(std::move(socket));
}

std::string draw_secret() {
    const auto secret = launch::random_value<std::array<char, 16>>();
    return launch::to_hex({secret.data(), secret.size()});
}

Descriptor connect_to(const Contact& contact) {
    SocketAddress address = parse_address(contact.address, contact.port);
    Descriptor socket = open_socket(address, SOCK_STREAM);
    set_tcp_option(socket, TCP_NODELAY, 1);
    static_cast<void>(connect(socket.get(), address.get(), address.length));
    return socket;
}

std::string address_of(const std::string& name) {
    addrinfo* found = nullptr;
    if (const int error = getaddrinfo(name.c_str(), nullptr, nullptr, &found))
        fail(ErrorClass::other, "cannot look up the host {}: {}", name, gai_strerror(error));
    const addrinfo* chosen = found;
    while (chosen->ai_family != AF_INET && chosen->ai_next) chosen = chosen->ai_next;
    char address[NI_MAXHOST] = "";
    getnameinfo(chosen->ai_addr, chosen->ai_addrlen, address, sizeof address, nullptr, 0, NI_NUMERICHOST);
    freeaddrinfo(found);
    return address;
}

// To connect a datagram socket looks up the route, and sends nothing.
std::string own_address_towards(const std::string& peer) {
    SocketAddress address = parse_address(peer, "9");
    const Descriptor socket = open_socket(address, SOCK_DGRAM);
    if (connect(socket.get(), address.get(), address.length) != 0)
        fail_with_errno(ErrorClass::other, "cannot find a route to " + peer);
    return own_end_of(socket).address;
}

}  // namespace tern::mpiexec
