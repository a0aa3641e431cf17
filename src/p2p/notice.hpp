// Short messages for a process as a whole, which it hears without posting a receive, and other work that is done in
// passing. Only the layer of collectives listens: it compares calls that seem not to match.
#pragma once

#include <functional>
#include <span>

#include "p2p/envelope.hpp"

namespace tern {

inline constexpr ContextId notice_context = ~ContextId{0};

struct Listener {
    // Both run under the lock, may send, and must not wait.
    void (*hear)(ProcessId sender, std::span<const std::byte> notice) = nullptr;
    void (*look_around)() = nullptr;  // now and then while a thread waits or polls in vain
};
constinit inline Listener listener;

// At most longest_piece bytes, which are copied. Flow control does not hold notices back.
void send_notice(ProcessId destination, std::span<const std::byte> notice);

// Has a later round of progress do what may not be done while a packet is being handled.
void do_soon(std::function<void()> work);

// For the protocol and the engine.
void take_notice(ProcessId sender, std::span<const std::byte> notice);
void look_around_if_due();

}  // namespace tern
