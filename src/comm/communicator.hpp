// A communicator: a context that the program can name, with its attributes, hints and topology.
// Pending operations hold references, so they finish after the program has freed its handle.
#pragma once

#include "base/attributes.hpp"
#include "comm/farewell.hpp"
#include "comm/group_operations.hpp"
#include "comm/hints.hpp"
#include "comm/session.hpp"
#include "comm/topology.hpp"
#include "p2p/context.hpp"

namespace tern {

// The link is for its session's list.
class Communicator final : public Registered<Communicator, Context>, public Link<> {
public:
    // These two slots are empty before MPI_Init and after MPI_Finalize.
    static constexpr Slot world_slot = 1;
    static constexpr Slot self_slot = 2;
    static constexpr Slot predefined_slots = 3;

    Communicator(Session& session, ContextId id, Ref<Group> group, Ref<Group> remote_group = {});

    // A new communicator with this one's session and error handler.
    Ref<Communicator> derive(ContextId id, Ref<Group> group, Ref<Group> remote_group = {}) const;

    Session& session() const { return *session_; }

    // These return the communicator if it is of that kind, and throw otherwise.
    Communicator& as_intra();
    Communicator& as_inter();

    TopologyKind topology_kind() const { return topology ? topology->kind() : TopologyKind::none; }
    // These throw if there is no topology, or one of another kind.
    const Topology& topology_of_kind(TopologyKind kind) const;
    Neighbours neighbours() const;

    // What MPI_Comm_free and MPI_Comm_disconnect do before the handle is closed.
    void prepare_to_free();
    void disconnect();

    // For the end of the session, by a caller that holds one reference. The first begins the farewell if one is due.
    // The second closes the program's handle, and waits until no pending operation needs this process any more.
    void take_leave();
    void close();

    void settle(ContextId id);
    void regroup(Ref<Group> group, Ref<Group> remote_group);

    Attributes attributes;
    Ref<Topology> topology;
    Hints hints;
    std::uint32_t duplicates_started = 0;  // by MPI_Comm_idup, which need not keep its order with blocking calls

private:
    ~Communicator() override;

    void claim_groups();
    bool owes_farewell() const;
    void begin_farewell();
    bool is_idle() const { return references() == 1; }  // each pending operation holds another

    Ref<Session> session_;
    Ref<Farewell> farewell_;
    bool freed_ = false;
};

Likeness compare(const Communicator& first, const Communicator& second);

}  // namespace tern
