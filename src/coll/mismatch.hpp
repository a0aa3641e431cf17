// Finds and explains collective calls that do not match. A mismatch shows in one of three ways:
//
//   - A message has another note or length than its receiver expects.
//   - A rank waits for a peer that will never serve it. So a rank that has waited for a while tells its peers what it
//     called, and those who called something else say so.
//   - A message is never received, which MPI_Finalize notices.
//
// In the first two cases the rank sends its verdict to all members, and the call fails wherever it still waits.
#pragma once

#include <optional>

#include "base/error.hpp"
#include "p2p/request.hpp"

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

// The same, for a rank of the own group that gives a broadcast another size.
[[noreturn]] void fail_for_size(const Call& call, int other_rank, Count other_bytes);
void warn_of_size(const Call& call, int other_rank, Count other_bytes);

// Keeps the first error for unreceived_message().
void note_unreceived_messages(const History& history);

// The error for a collective's message that no call here has taken or will take. Ask after a barrier.
std::optional<Error> unreceived_message();

}  // namespace tern::coll
