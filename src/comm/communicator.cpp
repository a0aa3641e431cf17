#include "comm/communicator.hpp"

#include <algorithm>

#include "comm/recovery/record.hpp"
#include "engine/waiter.hpp"

namespace tern {
namespace {

const char* describe_topology(TopologyKind kind) {
    switch (kind) {
        case TopologyKind::none: return "no topology";
        case TopologyKind::cartesian: return "a Cartesian topology";
        case TopologyKind::graph: return "a graph topology";
        case TopologyKind::distributed_graph: return "a distributed graph topology";
    }
    __builtin_unreachable();
}

}  // namespace

Communicator::Communicator(Session& session, ContextId id, Ref<Group> group, Ref<Group> remote_group)
    : Registered(id, std::move(group), std::move(remote_group)), session_(session) {
    claim_groups();
    session_send_buffer = session.send_buffer;
    session.communicators_.push_back(*this);
}

Communicator::~Communicator() {
    session_->communicators_.remove(*this);
    if (owes_farewell()) do_soon([farewell = make<Farewell>(*this)] { farewell->begin(); });
    recovery::Record::close(id());
}

// A member that heard of the revocation too early to hand it on may be the only survivor who knows.
void Communicator::settle(ContextId id) {
    Context::settle(id);
    if (is_revoked()) recovery::Record::of(*this).revoke();
}

void Communicator::regroup(Ref<Group> group, Ref<Group> remote_group) {
    Context::regroup(std::move(group), std::move(remote_group));
    claim_groups();
}

void Communicator::claim_groups() {
    for (Group* side : {&group(), &remote_group()})
        if (!side->session && side->size() > 0) side->session = session_;
}

Ref<Communicator> Communicator::derive(ContextId id, Ref<Group> group, Ref<Group> remote_group) const {
    Ref<Communicator> child = make<Communicator>(*session_, id, std::move(group), std::move(remote_group));
    child->settle(id);
    child->inherit_error_handler(*this);
    return child;
}

Communicator& Communicator::as_intra() {
    if (is_inter()) fail(ErrorClass::comm, "this call needs an intracommunicator, but was given an intercommunicator");
    return *this;
}

Communicator& Communicator::as_inter() {
    if (!is_inter()) fail(ErrorClass::comm, "this call needs an intercommunicator, but was given an intracommunicator");
    return *this;
}

const Topology& Communicator::topology_of_kind(TopologyKind kind) const {
    if (topology_kind() != kind)
        fail(ErrorClass::topology, "this call needs {}, but the communicator has {}", describe_topology(kind),
             describe_topology(topology_kind()));
    return *topology;
}

Neighbours Communicator::neighbours() const {
    if (!topology) fail(ErrorClass::topology, "the communicator has no topology, so its ranks have no neighbours");
    return topology->neighbours();
}

// With operations pending, the farewell is left to the destructor: their senders must not go before they are done.
void Communicator::prepare_to_free() {
    attributes.clear(slot());
    freed_ = true;
    if (is_idle()) take_leave();
}

void Communicator::disconnect() {
    attributes.clear(slot());
    if (send_buffer) send_buffer->flush();
    begin_farewell();
    wait_until([this] { return farewell_->is_over(); });
}

void Communicator::take_leave() {
    if (owes_farewell()) begin_farewell();
}

void Communicator::close() {
    while (has_handle()) close_handle();
    wait_until([this] { return !farewell_ || farewell_->is_over() || is_idle(); });
}

// The barrier of MPI_Finalize serves all that lies within the world. A communicator that never reached the program
// may not exist on the other members.
bool Communicator::owes_farewell() const {
    if (farewell_ || (!has_handle() && !freed_) || (size() == 1 && !is_inter())) return false;
    return !session_->is_world || !within_this_job(group()) || !within_this_job(remote_group());
}

void Communicator::begin_farewell() {
    if (farewell_) return;
    farewell_ = make<Farewell>(*this);
    farewell_->begin();
}

Likeness compare(const Communicator& first, const Communicator& second) {
    if (&first == &second) return Likeness::identical;
    if (first.is_inter() != second.is_inter()) return Likeness::unequal;
    const Likeness local = std::max(Likeness::congruent, compare(first.group(), second.group()));
    return first.is_inter() ? std::max(local, compare(first.remote_group(), second.remote_group())) : local;
}

}  // namespace tern
