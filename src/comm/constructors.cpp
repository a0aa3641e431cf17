#include "comm/constructors.hpp"

#include "coll/observer.hpp"
#include "comm/agreement.hpp"
#include "comm/collectives.hpp"

namespace tern {
namespace {

Ref<Communicator> copy_of(Communicator& comm, ContextId id, const Info* info) {
    Ref<Communicator> copy = comm.derive(id, comm.group(), comm.is_inter() ? &comm.remote_group() : nullptr);
    copy->topology = comm.topology;
    copy->hints.update(info);
    copy->attributes.copy_from(comm.attributes, comm.slot(), copy->slot());
    return copy;
}

Task give_id(Ref<Communicator> comm, int tag, Ref<Communicator> copy) {
    ContextId id = 0;
    co_await agree_on_id(*comm, tag, id);
    if (copy) copy->settle(id);
}

void check_subgroup(const Group& group, const Communicator& comm) {
    for (int rank = 0; rank < group.size(); ++rank)
        if (comm.group().rank_of(group[rank]) == undefined)
            fail(ErrorClass::group, "rank {} of the group is not in the communicator's group", rank);
}

Ref<Communicator> create_among(Communicator& comm, const Label& label, Group& group) {
    if (group.own_rank() == undefined) return {};
    return comm.derive(agree_on_id(comm, label, group), group);
}

}  // namespace

Ref<Communicator> duplicate(Communicator& comm, const Info* info) { return copy_of(comm, agree_on_id(comm), info); }

Request& start_duplicate(Communicator& comm, const Info* info, Ref<Communicator>& copy) {
    const int tag = CollectiveTag{CollectiveTag::duplicates, comm.duplicates_started++}.value();
    try {
        copy = copy_of(comm, new_context_id(), info);
    } catch (const Error&) {
        // A copy callback failed here, but the other processes count on this one to pass the id on.
        start_task(give_id(comm, tag, {}), comm).detach();
        throw;
    }
    return start_task(give_id(comm, tag, copy), comm, {.in_background = true});
}

Ref<Communicator> create(Communicator& comm, Group& group) {
    check_subgroup(group, comm);
    if (comm.is_inter()) return split(comm, group.own_rank() == undefined ? undefined : 0, group.own_rank());
    // The groups may differ, and each needs an id. The barrier is for the ranks outside of one.
    coll::barrier(comm).run();
    return create_among(comm, next_local_label(comm), group);
}

Ref<Group> first_members(Communicator& comm, int count) {
    return count == comm.size() ? Ref(comm.group()) : slice(comm.group(), 0, count);
}

Ref<Communicator> create_common(Communicator& comm, Group& group) {
    const ContextId id = agree_on_id(comm);
    if (group.own_rank() == undefined) return {};
    return comm.derive(id, group);
}

Ref<Communicator> create_from_first(Communicator& comm, int count) {
    return create_common(comm, *first_members(comm, count));
}

Ref<Communicator> create_group(Communicator& comm, Group& group, int tag) {
    check_subgroup(group, comm.as_intra());
    Ref<Communicator> made = create_among(comm, {Channel::service, tag}, group);
    if (made) coll::tell_of_meeting(*made);
    return made;
}

}  // namespace tern
