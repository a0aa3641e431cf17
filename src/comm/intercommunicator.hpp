// Joining two groups by an intercommunicator, and merging its sides.
#pragma once

#include <functional>

#include "comm/communicator.hpp"

namespace tern {

// How one side's leader reaches the other's.
struct LeaderLink {
    // In a context of just this process and the partner.
    static LeaderLink between_two(ContextId id, ProcessId partner, int tag = 0);

    // In place of joining: the partner's side then fails too.
    void report_failure() const;

    Ref<Context> context;
    Label label;
    int partner;  // a rank in the context
};

// Collective over `local`, and over the other side. The leader calls `find_partner`; if that throws, so does the
// whole side. Processes of different jobs learn how to reach each other.
Ref<Communicator> join_sides(Communicator& local, int leader, const std::function<LeaderLink()>& find_partner);

// The same where the other side waits for this very one, and so has to be told if this one fails.
Ref<Communicator> join_known_sides(Communicator& local, int leader, const std::function<LeaderLink()>& find_partner);

// The member of `peers` with that rank. Throws if there is none, or if it is in the local group.
ProcessId remote_leader_of(const Group& local, const Group& peers, int rank);

// `peer` and `remote_leader` count only at the local leader.
Ref<Communicator> create_intercommunicator(Communicator& local, int local_leader, Communicator* peer, int remote_leader,
                                           int tag);

Ref<Communicator> merge(Communicator& comm, bool high);

}  // namespace tern
