// What transports carry. Packets from one process to another arrive in the order in which they were sent.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "base/types.hpp"

namespace tern::transport {

// Its meaning belongs to the layer above.
struct Header {
    std::uint8_t kind;
    std::uint32_t note;
    std::uint64_t first;
    std::uint64_t second;
};

// 16 KiB of data and a short trailer.
inline constexpr std::size_t max_payload = 16_KiB + cache_line;

// A packet that has arrived. The payload is valid until its handler returns.
struct Packet {
    Header header;
    ProcessId sender;
    std::span<const std::byte> payload;
};

}  // namespace tern::transport
