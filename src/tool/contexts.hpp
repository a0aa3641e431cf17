// Envelopes and requests in the program's terms: which communicator, which peer.
#pragma once

#include <map>

#include "engine/message.hpp"
#include "engine/request.hpp"
#include "p2p/context.hpp"
#include "survey/rank_state.hpp"

namespace tern::tool {

inline Channel channel_of(const Envelope& envelope) { return Channel{envelope.context % channel_count}; }
inline ContextId context_id_of(const Envelope& envelope) { return envelope.context - envelope.context % channel_count; }

inline bool is_pending_send(const Request& request) {
    return request.phase >= Phase::queued && request.phase <= Phase::exposed;
}
inline bool is_pending_receive(const Request& request) {
    return request.phase >= Phase::posted && request.phase <= Phase::answering;
}

// Those of this job that have died, rising.
std::vector<int> lost_ranks();

// The contexts that exist when it is made.
class ContextDirectory {
public:
    ContextDirectory();

    std::string name_of(const Envelope& envelope) const;

    // The envelope's source is the peer.
    survey::Item item_of(survey::Item::Kind kind, const Envelope& envelope, Count bytes = 0) const;
    survey::Item item_of_send(const Envelope& envelope, ProcessId destination, Count bytes) const;
    survey::Item item_of(const Message& unreceived) const;

private:
    const Context* find(const Envelope& envelope) const;

    std::map<ContextId, const Context*> contexts_;
};

}  // namespace tern::tool
