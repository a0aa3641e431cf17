#include "transport/fabric/link_monitor.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>

namespace tern::transport::fabric {
namespace {

constexpr Nanoseconds time_per_second = 1'000'000'000;
constexpr int seconds_between_keepalives = 2;
constexpr int keepalives_missed = 4;
constexpr Nanoseconds silence_that_closes = time_per_second * seconds_between_keepalives * (1 + keepalives_missed);

// The addresses of TCP providers are sockaddr_in or sockaddr_in6.
std::string without_port(std::string address) {
    static_assert(offsetof(sockaddr_in, sin_port) == offsetof(sockaddr_in6, sin6_port));
    address.resize(std::max(address.size(), sizeof(sockaddr_in)));
    return address.replace(offsetof(sockaddr_in, sin_port), sizeof(in_port_t), sizeof(in_port_t), '\0');
}

sockaddr_storage socket_address(std::string_view bytes) {
    sockaddr_storage address{};
    bytes.copy(reinterpret_cast<char*>(&address), sizeof address);
    return address;
}

void set_socket_option(const Descriptor& socket, int level, int option, int value) {
    setsockopt(socket.get(), level, option, &value, sizeof value);
}

}  // namespace

LinkMonitor::LinkMonitor(std::string_view provider, const Contact& self)
    : uses_tcp_(provider.starts_with("tcp") || provider.starts_with("net")), self_(self) {}

void LinkMonitor::add(Connection& peer) {
    if (!uses_tcp_ || std::exchange(peer.monitored, true)) return;
    const std::string host = without_port(peer.contact.address);
    if (host == without_port(self_.address)) return;
    std::vector<const Connection*>& peers = hosts_[host].peers;
    peers.push_back(&peer);
    if (peers.size() > 1) std::swap(peers.back(), peers[peers.size() - 2]);
}

const Connection* LinkMonitor::check(Nanoseconds elapsed) {
    since_check_ += std::min(elapsed, time_per_second);  // more means that this process was stopped
    if (since_check_ < time_per_second) return nullptr;
    const Nanoseconds interval = std::exchange(since_check_, 0);
    for (auto& [address, host] : hosts_) {
        if (host.peers.empty()) continue;
        host.silent_for += interval;
        if (host.socket) examine(host);
        if (!host.socket && !host.peers.empty()) connect_to(host);
        if (host.silent_for >= seconds_of_silence_allowed * time_per_second) return host.peers.back();
    }
    return nullptr;
}

// From our own address, so that it takes the same route as the provider's connections.
void LinkMonitor::connect_to(Host& host) const {
    const sockaddr_storage from = socket_address(without_port(self_.address));
    const sockaddr_storage to = socket_address(host.peers.back()->contact.address);
    host.socket = Descriptor(socket(from.ss_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
    if (!host.socket) {
        host.silent_for = 0;  // a lack of descriptors says nothing of the link
        return;
    }
    set_socket_option(host.socket, IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
    set_socket_option(host.socket, SOL_SOCKET, SO_KEEPALIVE, 1);
    set_socket_option(host.socket, IPPROTO_TCP, TCP_KEEPIDLE, seconds_between_keepalives);
    set_socket_option(host.socket, IPPROTO_TCP, TCP_KEEPINTVL, seconds_between_keepalives);
    set_socket_option(host.socket, IPPROTO_TCP, TCP_KEEPCNT, keepalives_missed);
    set_socket_option(host.socket, IPPROTO_TCP, TCP_SYNCNT, 1);  // a fresh try finds a mended link sooner
    if (bind(host.socket.get(), reinterpret_cast<const sockaddr*>(&from), sizeof from) != 0 ||
        (connect(host.socket.get(), reinterpret_cast<const sockaddr*>(&to), sizeof to) != 0 && errno != EINPROGRESS))
        note_closing(host, errno);
}

void LinkMonitor::examine(Host& host) {
    tcp_info info{};
    socklen_t size = sizeof info;
    getsockopt(host.socket.get(), IPPROTO_TCP, TCP_INFO, &info, &size);
    if (info.tcpi_state == TCP_SYN_SENT) return;
    if (info.tcpi_state == TCP_ESTABLISHED) {
        host.connected = true;
        host.silent_for = 0;
        return;
    }
    int error = 0;
    size = sizeof error;
    getsockopt(host.socket.get(), SOL_SOCKET, SO_ERROR, &error, &size);
    note_closing(host, info.tcpi_state == TCP_CLOSE_WAIT ? ECONNRESET : error);
}

void LinkMonitor::note_closing(Host& host, int error) {
    if (error == ECONNREFUSED || error == ECONNRESET) {  // the host is there, but that rank has ended
        host.peers.pop_back();
        host.silent_for = 0;
    } else if (host.connected) {
        host.silent_for = silence_that_closes;
    }
    host.socket = {};
    host.connected = false;
}

}  // namespace tern::transport::fabric
