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

// A packet of this kind may go to a process that is gone. Its loss is no fault, and nobody stays to see it arrive.
inline constexpr std::uint8_t optional_kind = 0xff;

// The transport's own.
inline constexpr std::uint8_t pad_kind = 0xfe;

// This much shares a cache line with its header.
inline constexpr std::size_t short_payload = 32;
// 16 KiB of data and a short trailer.
inline constexpr std::size_t max_payload = 16_KiB + cache_line;

// A packet that has arrived. The payload is valid until its handler returns.
struct Packet {
    Header header;
    ProcessId sender;
    std::span<const std::byte> payload;
};

using Handler = void (*)(const Packet&);

// Names one transfer of bulk data at its receiver.
enum class BulkTicket : std::uint32_t { none };

struct Callback {
    void (*function)(void*);
    void* argument;
};

// Packets and bulk transfers, since the process began. Summed over a job, the two are equal when none is under way.
struct NetworkTraffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
};

}  // namespace tern::transport
