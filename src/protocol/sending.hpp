// How a send becomes packets.
//
// A short message is eager: one packet, or an opening and a few pieces, and its send is complete once they have left.
// A long or synchronous one takes a rendezvous, as does any message to a receiver that has paused us.
#pragma once

#include "base/copy.hpp"
#include "engine/engine.hpp"
#include "gpu/presence.hpp"

namespace tern {

// Up to here, waiting for an answer would cost more than a second copy of the messages that come early.
inline constexpr Count eager_limit = 64_KiB;

// The general case of begin_send().
Request* begin_any_send(Peer& peer, const Envelope& envelope, std::uint32_t note, const Buffer& buffer,
                        bool synchronous);

// Starts a send of any kind. Returns null if the message has left already, or else a request, which may be complete.
[[gnu::always_inline]] inline Request* begin_send(Peer& peer, const Envelope& envelope, std::uint32_t note,
                                                  const Buffer& buffer, bool synchronous) {
    const std::size_t size = buffer.bytes();
    if (!synchronous && likely(size <= transport::short_payload) && likely(buffer.contiguous()) &&
        !gpu::may_have_driver() && likely(--peer.quick_sends >= 0)) {
        const std::byte* data = buffer.data();
        const auto fill = [&](std::byte * payload) __attribute__((always_inline)) { copy_bytes(payload, data, size); };
        if (peer.shard.transport.try_send_short(peer.route, make_header(PacketKind::eager, envelope, note), size, fill))
            [[likely]]
            return nullptr;
    }
    return begin_any_send(peer, Envelope(envelope), note, Buffer(buffer), synchronous);
}

// The same for a standard send whose buffer may change as soon as this returns.
Request* begin_send_of_copy(Peer& peer, const Envelope& envelope, std::uint32_t note, const Buffer& buffer);

// Makes a pending send work from a private copy of its data. It must not be exposed or in bulk.
void copy_send_buffer(Request& send);

void cancel_send(Request& send);

// Sends the next `size` bytes of the message, followed by `trailer`.
bool try_send_bytes(Request& send, const transport::Header& header, Count size,
                    std::span<const std::byte> trailer = {});

}  // namespace tern
