// Finds and explains ranks that disagree about the size, root or operation of one call. That shows in one of three
// ways:
//
//   - A message has another note or length than its receiver expects.
//   - No message crosses, as when each rank takes another for the root. So a call that has stalled tells one rank that
//     it waits for what it is, and that rank speaks up if its own was different. A process does so for only a few calls
//     at each look, however many are pending.
//   - A message is left over from a call that has ended, which MPI_Finalize notices.
//
// In the first two cases the verdict goes to all members, and the call fails wherever it still waits. A call without a
// number cannot be named to others, so it fails only here. Ranks that wait in different calls are a deadlock.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "engine/request.hpp"

namespace tern::coll {

class Call;
class History;
class Transfers;

// Before the first message can arrive.
void watch_for_mismatches();

// For a receive that has completed with the wrong note or length. The transfers fail once the cause is known.
void dispute(Transfers& transfers, const Request& receive);

// Fails the call on all members.
[[noreturn]] void fail_everywhere(const Call& call, const Error& error);

// Ends what the call is waiting for on this rank.
void fail_open_transfers(const Call& call, const Error& error);

// As fail_everywhere(), for a rank of the own group that gives a broadcast another size.
[[noreturn]] void fail_for_size(const Call& call, int other_rank, Count other_bytes);
void warn_of_size(const Call& call, int other_rank, Count other_bytes);

// For a context that ended long ago. Keeps the first error for unreceived_message().
void drop_unreceived_messages(const History& history);

// The error for a message that a call here should have taken. Ask after a barrier.
std::optional<Error> unreceived_message();

}  // namespace tern::coll
