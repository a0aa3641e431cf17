// The calls with which a program goes on after ranks have died (ULFM). They also work where deaths end the job.
#pragma once

#include "comm/communicator.hpp"

namespace tern {

// Before the first message can arrive. Where failures are tolerated, the progress thread then listens to mpiexec.
void watch_for_losses();

void revoke(Communicator& comm);
bool is_revoked(Communicator& comm);

// The lost members of both groups, in the order of their deaths.
Ref<Group> failed_group(Communicator& comm, bool only_acknowledged);
// Of the first `count` of those. Returns how many are acknowledged now.
int acknowledge_failures(Communicator& comm, int count);

// The flag is written at completion, with or without an error.
Request& start_agreement(Communicator& comm, int& flag);
// `shrunken` exists at once, and gets its id and its groups at completion.
Request& start_shrink(Communicator& comm, Ref<Communicator>& shrunken);

// A context of the live members, once all of them have come here. Any later loss ends all of its transfers.
Ref<Context> gather_survivors(const Context& context);

// Serves others until no process of these jobs can need this one, as mpiexec tells, or until the condition holds.
void wait_for_release(std::span<const std::uint32_t> jobs, const std::function<bool()>& is_needless);
bool is_awaiting_release();

}  // namespace tern
