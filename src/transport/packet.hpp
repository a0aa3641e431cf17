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

// The layer above may use the kinds below this; the others are the transports' own.
inline constexpr std::uint8_t kind_count = 16;

// A packet of these last kinds may go to a process that is gone. Its loss is then no fault.
inline constexpr std::uint8_t first_optional_kind = kind_count - 2;
constexpr bool is_optional(std::uint8_t kind) { return kind >= first_optional_kind && kind < kind_count; }
// Nor does its sender stay to see a packet of this kind arrive.
inline constexpr std::uint8_t dispensable_kind = kind_count - 1;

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

// Whom a poll gives packets to.
class Handler {
public:
    Handler() = default;  // nobody

    template <class Receiver>
    static Handler of(Receiver& receiver) {
        return {[](void* same, const Packet& packet) { static_cast<Receiver*>(same)->handle(packet); }, &receiver};
    }

    explicit operator bool() const { return function_ != nullptr; }
    void operator()(const Packet& packet) const { function_(receiver_, packet); }

private:
    using Function = void (*)(void* receiver, const Packet&);

    Handler(Function function, void* receiver) : function_(function), receiver_(receiver) {}

    Function function_ = nullptr;
    void* receiver_ = nullptr;
};

// Names one transfer of bulk data at its receiver.
enum class BulkTicket : std::uint32_t { none };

// Where an adapter finds memory that another process has registered.
struct RemoteBuffer {
    static constexpr std::uint64_t no_key = ~std::uint64_t{0};

    explicit operator bool() const { return key != no_key; }
    RemoteBuffer at(Count offset) const { return {address + offset, key}; }

    std::uint64_t address = 0;
    std::uint64_t key = no_key;
};

enum class RegistrationId : std::uint32_t { none };
enum class RemoteAccess { read, read_and_write };
enum class OneSided : bool { put, get };

struct Registration {
    RegistrationId id = RegistrationId::none;
    RemoteBuffer remote;
};

// A get or put of up to this size goes through a buffer of the network's, which is quicker than registering.
inline constexpr std::size_t longest_copied_access = 1_KiB;

struct Callback {
    void (*function)(void*);
    void* argument;
};

// Packets and bulk transfers, since the process began. Summed over a job, the two are equal when none is under way.
struct NetworkTraffic {
    std::uint64_t sent = 0;
    std::uint64_t received = 0;
    std::int64_t written_off =
        0;  // the part of `sent - received` that is with lost processes, but for dispensable packets
};

}  // namespace tern::transport
