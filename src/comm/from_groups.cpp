#include "comm/from_groups.hpp"

#include "coll/observer.hpp"
#include "comm/agreement.hpp"
#include "comm/intercommunicator.hpp"

namespace tern {
namespace {

ContextId meeting_id(const Group& group, std::string_view tag) {
    return std::hash<std::string>()(Parcel().add_text(tag).add_group(group).bytes) * channel_count;
}

}  // namespace

Ref<Communicator> create_from_group(Group& group, std::string_view tag, const Info* info, ErrorHandler& handler) {
    if (group.size() == 0) return {};
    if (group.own_rank() == undefined) fail(ErrorClass::group, "this process is not in the group");
    Ref<Communicator> comm = make<Communicator>(Session::of(group), meeting_id(group, tag), group);
    comm->set_error_handler(handler, ObjectKind::communicator);
    comm->hints.update(info);
    comm->settle(agree_on_id(*comm, {Channel::service, 0}, group));
    coll::tell_of_meeting(*comm);
    return comm;
}

Ref<Communicator> create_from_groups(Group& local, int local_leader, const Group* remote, int remote_leader,
                                     std::string_view tag, const Info* info, ErrorHandler& handler) {
    if (local.size() == 0 || (remote && remote->size() == 0)) return {};
    const auto find_partner = [&] {
        if (!remote) fail(ErrorClass::group, "the leader's remote group is MPI_GROUP_NULL");
        const ProcessId partner = remote_leader_of(local, *remote, remote_leader);
        const auto [low, high] =
            std::minmax({this_process(), partner}, [](auto a, auto b) { return a.key() < b.key(); });
        return LeaderLink::between_two(meeting_id(*Group::of({low, high}), tag), partner, 1);
    };
    Ref<Communicator> side;
    try {
        side = create_from_group(local, tag, nullptr, handler);
    } catch (const Error& error) {
        if (local.own_rank() == local_leader && is_failure(error.error_class())) find_partner().report_failure();
        throw;
    }
    Ref<Communicator> joined = join_known_sides(*side, local_leader, find_partner);
    joined->hints.update(info);
    return joined;
}

}  // namespace tern
