#include "comm/communicator.hpp"

#include <algorithm>

#include "coll/collective.hpp"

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
    for (Group* side : {&this->group(), &this->remote_group()})
        if (!side->session) side->session = session;
    session_send_buffer = session.send_buffer;
    session.communicators_.push_back(*this);
}

Communicator::~Communicator() { session_->communicators_.remove(*this); }

Ref<Communicator> Communicator::derive(ContextId id, Ref<Group> group, Ref<Group> remote_group) const {
    Ref<Communicator> child = make<Communicator>(*session_, id, std::move(group), std::move(remote_group));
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

void Communicator::prepare_to_free() {
    attributes.clear(slot());
    if (connects_jobs) session_->take_leave(*this);
}

// The same form of barrier as in take_leave(), which lets the other side free the communicator or just finalise.
void Communicator::disconnect() {
    attributes.clear(slot());
    if (send_buffer) send_buffer->flush();
    coll::barrier(*this).task().run();
}

Likeness compare(const Communicator& first, const Communicator& second) {
    if (&first == &second) return Likeness::identical;
    if (first.is_inter() != second.is_inter()) return Likeness::unequal;
    const Likeness local = std::max(Likeness::congruent, compare(first.group(), second.group()));
    return first.is_inter() ? std::max(local, compare(first.remote_group(), second.remote_group())) : local;
}

}  // namespace tern
