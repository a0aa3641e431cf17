#include "tool/deadlock/side_channel.hpp"

#include <algorithm>

#include "p2p/group.hpp"

namespace tern::tool {

void SideChannel::send(int rank, std::string message) { outgoing_.push_back({rank, std::move(message)}); }

// A rank without room holds up only its own messages, which keep their order.
bool SideChannel::flush() {
    std::deque<Outgoing> waiting;
    for (Outgoing& message : outgoing_) {
        if (has_failed({this_process().job, message.rank})) continue;
        const auto earlier = [&](const Outgoing& other) { return other.rank == message.rank; };
        if (std::any_of(waiting.begin(), waiting.end(), earlier) || !try_send(message))
            waiting.push_back(std::move(message));
    }
    outgoing_ = std::move(waiting);
    return outgoing_.empty();
}

// Each packet's header has the length of the whole message.
bool SideChannel::try_send(Outgoing& message) {
    transport::Route& route = engine.first_shard().peer({this_process().job, message.rank}).route;
    const transport::Header header = make_header(PacketKind::snapshot, message.bytes.size());
    while (message.sent < message.bytes.size()) {
        const std::size_t size = std::min(message.bytes.size() - message.sent, transport::max_payload);
        const auto fill = [&](std::byte* payload) {
            message.bytes.copy(reinterpret_cast<char*>(payload), size, message.sent);
        };
        if (!engine.transport().try_send(route, header, size, fill)) return false;
        message.sent += size;
        own_in_network_ += route.remote != nullptr;
    }
    return true;
}

std::optional<std::string> SideChannel::receive(const transport::Packet& packet) {
    ++own_received_;
    own_in_network_ -= engine.first_shard().peer(packet.sender).route.remote != nullptr;
    std::string& bytes = incoming_[packet.sender.rank];
    bytes.append(reinterpret_cast<const char*>(packet.payload.data()), packet.payload.size());
    if (bytes.size() < packet.header.first) return {};
    return std::exchange(bytes, {});
}

std::uint64_t SideChannel::packets_received() const {
    std::uint64_t packets = engine.transport().network_traffic().received - own_received_;
    engine.for_each_shard([&](const Shard& shard) { packets += shard.transport.local_packets_received(); });
    return packets;
}

std::int64_t SideChannel::packets_in_network() const {
    const transport::NetworkTraffic traffic = engine.transport().network_traffic();
    return static_cast<std::int64_t>(traffic.sent - traffic.received) - traffic.written_off - own_in_network_;
}

}  // namespace tern::tool
