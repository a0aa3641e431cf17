#include "comm/intercommunicator.hpp"

#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "comm/contacts.hpp"

namespace tern {
namespace {

// The leaders talk on the new communicator, where a death on either side ends their wait. `link` counts only there.
void exchange_contacts(Communicator& local, int leader, const LeaderLink& link, Communicator& joined) {
    const Group& remote = joined.remote_group();
    const Label label{Channel::collective, joined.next_collective_tag()};
    const std::vector<Contact> contacts = gather_all(local, Contact::own());
    Parcel others = follow_leader(local, leader, [&] {
        Parcel own;
        for (const Contact& contact : contacts) own.add(contact);
        return swap_parcels(joined, label, remote.rank_of(link.context->process(link.partner, link.label.channel)),
                            own);
    });
    for (int rank = 0; rank < remote.size(); ++rank) others.take<Contact>().introduce();
}

}  // namespace

LeaderLink LeaderLink::between_two(ContextId id, ProcessId partner, int tag) {
    return {make<Context>(id, Group::range(this_process(), 1), Group::range(partner, 1)), {Channel::service, tag}, 0};
}

void LeaderLink::report_failure() const { swap_parcels(*context, label, partner, {}); }

Ref<Communicator> join_sides(Communicator& local, int leader, const std::function<LeaderLink()>& find_partner) {
    checked_member(leader, local.as_intra().size(), "the leading rank");
    LeaderLink link{};
    Parcel answer = follow_leader(local, leader, [&] {
        link = find_partner();
        const ContextId id = new_context_id();
        Parcel other = swap_parcels(*link.context, link.label, link.partner, Parcel().add(id).add_group(local.group()));
        if (other.bytes.empty()) fail(ErrorClass::proc_failed, "the other group has lost a member, or is revoked");
        const auto other_id = other.take<ContextId>();
        const Ref<Group> remote = other.take_group();
        if (const int common = group_intersection(local.group(), *remote)->size())
            fail(ErrorClass::comm, "{} processes are in both groups, which must be disjoint", common);
        return Parcel().add(std::min(id, other_id)).add_group(*remote);
    });
    const auto id = answer.take<ContextId>();
    Ref<Communicator> joined = local.derive(id, local.group(), answer.take_group());
    if (!within_this_job(local.group()) || !within_this_job(joined->remote_group()))
        exchange_contacts(local, leader, link, *joined);
    return joined;
}

Ref<Communicator> join_known_sides(Communicator& local, int leader, const std::function<LeaderLink()>& find_partner) {
    bool has_met_partner = false;
    try {
        return join_sides(local, leader, [&] { return has_met_partner = true, find_partner(); });
    } catch (const Error& error) {
        if (local.rank() != leader || has_met_partner || !is_failure(error.error_class())) throw;
        find_partner().report_failure();
        throw;
    }
}

ProcessId remote_leader_of(const Group& local, const Group& peers, int rank) {
    const ProcessId leader = peers[checked_member(rank, peers.size(), "the remote leader")];
    if (local.rank_of(leader) != undefined)
        fail(ErrorClass::rank, "the remote leader {} is in the local group, but the groups must be disjoint", rank);
    return leader;
}

Ref<Communicator> create_intercommunicator(Communicator& local, int local_leader, Communicator* peer, int remote_leader,
                                           int tag) {
    return join_known_sides(local, local_leader, [&] {
        if (!peer) fail(ErrorClass::comm, "the leader's peer communicator is MPI_COMM_NULL");
        remote_leader_of(local.group(), peer->remote_group(), remote_leader);
        return LeaderLink{peer, {Channel::service, tag}, remote_leader};
    });
}

Ref<Communicator> merge(Communicator& comm, bool high) {
    const Group& local = comm.as_inter().group();
    const Group& remote = comm.remote_group();
    const Label label{Channel::collective, comm.next_collective_tag()};
    Parcel answer = follow_leader(comm, 0, [&] {
        const ContextId id = new_context_id();
        Parcel other = swap_parcels(comm, label, 0, Parcel().add(id).add(high));
        const auto other_id = other.take<ContextId>();
        const bool local_first = other.take<bool>() == high ? comes_first(local, remote) : !high;
        return Parcel().add(std::min(id, other_id)).add(local_first);
    });
    const auto id = answer.take<ContextId>();
    return comm.derive(id, answer.take<bool>() ? group_union(local, remote) : group_union(remote, local));
}

}  // namespace tern
