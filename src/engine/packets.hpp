// The kinds of packet, and how an envelope lies in a header. Each kind has one handler in the engine's table, which
// the layer that owns the kind fills.
#pragma once

#include "engine/envelope.hpp"
#include "transport/packet.hpp"

namespace tern {

enum class PacketKind : std::uint8_t {
    // The protocols'.
    eager,          // first, second: the envelope
    eager_opening,  // the same; the payload is the message's length
    eager_piece,
    ready_to_send,  // first, second: the envelope; the payload ends with a trailer
    clear_to_send,  // first: the receive and the send; second: the offset; note: a ticket for bulk data, or none
    resend,         // the same, from a receiver that could not get the data after all
    data,           // first: the receive; second: the offset, or -1 with the sender's error; note: the send
    done,           // first: the send; note: whether the receiver can read the sender's memory
    cancel,         // first: the send; second: a registration, if only that is to be taken back
    cancelled,      // the same
    pause,
    resume,
    // Active messages, of the layers above.
    collective_mismatch,
    window_access,
    recovery = transport::first_optional_kind,
    snapshot = transport::dispensable_kind,
};

// Of a message, in one packet. Sender and receiver copy different pieces at the same time.
inline constexpr Count longest_piece = 16_KiB;

inline transport::Header make_header(PacketKind kind, std::uint64_t first = 0, std::uint64_t second = 0,
                                     std::uint32_t note = 0) {
    return {static_cast<std::uint8_t>(kind), note, first, second};
}

inline transport::Header make_header(PacketKind kind, const Envelope& envelope, std::uint32_t note) {
    const auto source = static_cast<std::uint32_t>(envelope.source);
    std::uint64_t tag = static_cast<std::uint32_t>(envelope.tag);
    // Otherwise g++ may reload a spilt tag as 64 bits. That load cannot be forwarded from the 32-bit store, so it
    // waits until the previous message's line has been written.
    asm("" : "+r"(tag));
    return make_header(kind, envelope.context, tag << 32 | source, note);
}

inline PacketKind kind_of(const transport::Packet& packet) { return PacketKind{packet.header.kind}; }

inline Envelope envelope_of(const transport::Header& header) {
    return {header.first, static_cast<int>(header.second), static_cast<int>(header.second >> 32)};
}

}  // namespace tern
