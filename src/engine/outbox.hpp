// What waits to go to a peer. Nothing blocks or recurses: a packet that finds no room joins the peer's backlog, which
// keeps the order of envelopes and active messages. Long data goes a piece at a time, in a stream beside that.
#pragma once

#include "engine/engine.hpp"

namespace tern {

// Takes the request's `step`s now if nothing is ahead of it, and otherwise later.
void send_in_order(Request& request);

// The same for a stream. Only the first of a peer's streams moves, so one that never has to wait goes in front.
void start_stream(Request& request);
void start_stream_in_front(Request& request);

// Sends one packet, in order, with a copy of the payload if it has to wait. Flow control does not hold it back.
// Returns null if it has left or the peer is dead, and otherwise a request for the caller to detach or wait for.
Request* send_packet(Peer& peer, const transport::Header& header, std::span<const std::byte> payload = {});
void send_packet_and_forget(Peer& peer, const transport::Header& header, std::span<const std::byte> payload = {});

inline bool try_send_header(Peer& peer, const transport::Header& header) {
    return peer.shard.transport.try_send(peer.route, header, 0, [](std::byte*) {});
}

// These tell whether anything left.
bool send_backlog(Peer& peer);
bool send_output(Shard& shard);

// Has the doorbell ring when the peers with output have room again.
void request_room(Shard& shard);

}  // namespace tern
