#include "comm/intercommunicator.hpp"

#include <optional>

#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "comm/contacts.hpp"

namespace tern {
namespace {

Parcel swap_with_leader(const LeaderLink& link, const Parcel& own) {
    Parcel other = swap_parcels(*link.context, link.label, link.partner, own);
    if (other.bytes.empty()) fail(ErrorClass::proc_failed, "the other group has lost a member, or is revoked");
    return other;
}

bool spans_jobs(const Group& local, const Group& remote) { return !within_this_job(local) || !within_this_job(remote); }

// The leader has a link, and uses it up.
void exchange_contacts(Communicator& local, int leader, std::optional<LeaderLink>& link, const Group& remote) {
    const std::vector<Contact> contacts = gather_all(local, Contact::own());
    Parcel others = follow_leader(local, leader, [&] {
        Parcel own;
        for (const Contact& contact : contacts) own.add(contact);
        return swap_with_leader(*std::exchange(link, {}), own);
    });
    for (int rank = 0; rank < remote.size(); ++rank) others.take<Contact>().introduce();
}

}  // namespace

LeaderLink LeaderLink::between_two(ContextId id, ProcessId partner, int tag) {
    return {make<Context>(id, Group::range(this_process(), 1), Group::range(partner, 1)), {Channel::service, tag}, 0};
}

void LeaderLink::report_failure() const { swap_parcels(*context, label, partner, {}); }

// The communicator is made last, since from then on this process may have to send its notices to any member.
Ref<Communicator> join_sides(Communicator& local, int leader, const std::function<LeaderLink()>& find_partner) {
    checked_member(leader, local.as_intra().size(), "the leading rank");
    std::optional<LeaderLink> link_for_contacts;  // in a context of both groups, so a death in either ends the wait
    const auto meet_partner = [&] {
        const LeaderLink link = find_partner();
        const ContextId id = new_context_id();
        Parcel other = swap_with_leader(link, Parcel().add(id).add_group(local.group()));
        const auto other_id = other.take<ContextId>();
        const Ref<Group> remote = other.take_group();
        if (const int common = group_intersection(local.group(), *remote)->size())
            fail(ErrorClass::comm, "{} processes are in both groups, which must be disjoint", common);
        if (spans_jobs(local.group(), *remote))
            link_for_contacts = {make<Context>(std::max(id, other_id), local.group(), remote),
                                 {Channel::collective, CollectiveTag{CollectiveTag::internal, 0}.value()},
                                 remote->rank_of(link.context->process(link.partner, link.label.channel))};
        return Parcel().add(std::min(id, other_id)).add_group(*remote);
    };
    try {
        Parcel answer = follow_leader(local, leader, meet_partner);
        const auto id = answer.take<ContextId>();
        const Ref<Group> remote = answer.take_group();
        if (spans_jobs(local.group(), *remote)) exchange_contacts(local, leader, link_for_contacts, *remote);
        return local.derive(id, local.group(), remote);
    } catch (const Error&) {
        if (link_for_contacts) link_for_contacts->report_failure();
        throw;
    }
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
