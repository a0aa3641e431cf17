// How packets become received messages: matching, and the messages that wait for their receives.
#pragma once

#include "engine/engine.hpp"
#include "gpu/presence.hpp"

namespace tern {

// Fills the engine's table with the handlers of all protocols.
void install_protocols();

// The general case of begin_receive().
void begin_any_receive(Request& receive);

// Starts a receive whose buffer and envelope are set. It may be complete on return.
inline void begin_receive(Shard& shard, Request& receive) {
    if (likely(shard.unexpected.size() == 0) && !engine.is_observed() && !gpu::may_have_driver())
        return shard.posted.push(receive);
    begin_any_receive(receive);
}

void cancel_receive(Request& receive);

// Gives a message that has left the unexpected queue to a receive of the same shard, and frees it.
void receive_message(Request& receive, Message& message);

// Frees one without a receive.
void free_message(Shard& shard, Message& message);

// Drops the unexpected messages of a context that has ended.
void discard_messages(Shard& shard, ContextId context);
// Hears of each of those, for the layer of tools.
inline void (*before_discarding)(const Message& message) = nullptr;

// For the rendezvous. The first gives a message to its receive, or keeps it. The second drops what does not fit.
void match_or_keep(Shard& shard, const Arrival& arrival, std::span<const std::byte> head);
void store_piece(Request& receive, Count offset, std::span<const std::byte> piece);

}  // namespace tern
