// How the death of a member, or a revocation, ends what is pending on a context and what is begun on it later.
//
// A revocation ends everything. A loss ends the transfers with that member, and all steps of collectives: a rank that
// waits for a live one must not be left alone when that one gives up. Transfers that have been matched run to their
// end.
#pragma once

#include <optional>
#include <span>

#include "p2p/context.hpp"

namespace tern {

// These change the trouble of contexts, and need all shards.

// They have died, in the order of the log.
void learn_of_losses(std::span<const ProcessId> processes);

// In this process alone. The context may not have been made yet.
void revoke_here(ContextId id);

// Of the first `count` lost members. Returns how many are acknowledged now.
int acknowledge(Context& context, int count);

// For a context that has just got its id and its groups.
void find_earlier_trouble(Context& context);

// Whether any context of this process has had trouble, so that messages may have been left unreceived.
bool has_seen_trouble();

// Why a transfer with that rank cannot be done. With any_source on the user channel, it is a loss that the program has
// not acknowledged.
std::optional<Error> obstacle_to(const Context& context, Channel channel, int rank);

// For an operation that may have no transfer to fail: it has one member, or its partner is proc_null.
[[noreturn]] void throw_revoked(const Context& context);
inline void require_unrevoked(const Context& context) {
    if (context.is_revoked()) throw_revoked(context);
}
Request& revoked_request(Context& context);

// For a troubled context. The first gives a failed request, or null if the send may go on.
Request* refuse_send(const Buffer& buffer, int destination, const Label& label, const Context& context);
void begin_troubled_receive(Request& receive, const Context& context);

// The errors of a receive from any source that a loss has interrupted: as it stays pending, and as it is given up.
Error interruption(ErrorClass error_class);

}  // namespace tern
