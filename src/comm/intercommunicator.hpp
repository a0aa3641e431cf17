// Joining two groups by an intercommunicator, and merging its sides.
#pragma once

#include "comm/communicator.hpp"

namespace tern {

// `peer` and `remote_leader` count only at the local leader.
Ref<Communicator> create_intercommunicator(Communicator& local, int local_leader, Communicator* peer, int remote_leader,
                                           int tag);

Ref<Communicator> merge(Communicator& comm, bool high);

}  // namespace tern
