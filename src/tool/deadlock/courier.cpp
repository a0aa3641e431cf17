#include "tool/deadlock/courier.hpp"

#include <algorithm>

#include "p2p/group.hpp"
#include "p2p/protocol.hpp"

namespace tern::tool {

void Courier::send(int rank, std::string note) { outgoing_.push_back({rank, std::move(note)}); }

// A rank without room holds up only its own notes, which keep their order.
bool Courier::flush() {
    std::deque<Outgoing> waiting;
    for (Outgoing& note : outgoing_) {
        const auto earlier = [&](const Outgoing& other) { return other.rank == note.rank; };
        if (std::any_of(waiting.begin(), waiting.end(), earlier) || !try_send(note)) waiting.push_back(std::move(note));
    }
    outgoing_ = std::move(waiting);
    return outgoing_.empty();
}

// Each packet's header has the length of the whole note.
bool Courier::try_send(Outgoing& note) {
    transport::Route& route = peers[{this_process().job, note.rank}].route;
    const transport::Header header{static_cast<std::uint8_t>(PacketKind::census), 0, note.bytes.size(), 0};
    while (note.sent < note.bytes.size()) {
        const std::size_t size = std::min(note.bytes.size() - note.sent, transport::max_payload);
        const auto fill = [&](std::byte* payload) {
            note.bytes.copy(reinterpret_cast<char*>(payload), size, note.sent);
        };
        if (!transport::wire.try_send(route, header, size, fill)) return false;
        note.sent += size;
        own_in_network_ += route.remote != nullptr;
    }
    return true;
}

std::optional<std::string> Courier::receive(const transport::Packet& packet) {
    ++own_received_;
    own_in_network_ -= peers[packet.sender].route.remote != nullptr;
    std::string& bytes = incoming_[packet.sender.rank];
    bytes.append(reinterpret_cast<const char*>(packet.payload.data()), packet.payload.size());
    if (bytes.size() < packet.header.first) return {};
    return std::exchange(bytes, {});
}

std::uint64_t Courier::packets_received() const {
    return transport::wire.local_packets_received() + transport::wire.network_traffic().received - own_received_;
}

std::int64_t Courier::packets_in_network() const {
    const transport::NetworkTraffic traffic = transport::wire.network_traffic();
    return static_cast<std::int64_t>(traffic.sent - traffic.received) - own_in_network_;
}

}  // namespace tern::tool
