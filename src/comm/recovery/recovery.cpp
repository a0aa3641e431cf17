#include "comm/recovery/recovery.hpp"

#include "comm/recovery/record.hpp"
#include "engine/waiter.hpp"
#include "launch/job.hpp"
#include "launch/losses.hpp"
#include "p2p/trouble.hpp"
#include "transport/progress_thread.hpp"

namespace tern {
namespace {

using recovery::Record;
using recovery::Vote;

constinit transport::DescriptorWatch* news_watch = nullptr;
constinit bool is_released = false;
constinit bool awaits_release = false;

void read_news() {
    const ErrnoKeeper keeper;
    const launch::News news = launch::take_news();
    is_released |= news.is_released;
    if (!news.losses.empty()) {
        learn_of_losses(news.losses);
        Record::note_losses();
    }
    signal_waiters();
    engine.transport().doorbell().wake_anyway();
    news_watch->watch_once(launch::news_descriptor());
}

std::span<const Count> losses_in(const Context& context) {
    return context.trouble ? context.trouble->losses : std::span<const Count>();
}

int acknowledged_in(const Context& context) { return context.trouble ? context.trouble->acknowledged : 0; }

// Only where all members count the same losses does the outcome tell who they are.
std::optional<Error> doubt_about(const Vote& outcome) {
    if (!recovery::mixes_supervisors(outcome) || outcome.losses_known == 0) return {};
    return Error(ErrorClass::unsupported_operation,
                 "ranks have died, and the communicator joins jobs that different mpiexecs started");
}

std::optional<Error> error_of_agreement(const Context& context, const Vote& outcome) {
    if (std::optional<Error> doubt = doubt_about(outcome)) return doubt;
    for (const Count number : losses_in(context))
        if (number >= outcome.losses_acknowledged && number < outcome.losses_known) return failure_of(losses[number]);
    return {};
}

Ref<Group> survivors_in(Group& group, const Vote& outcome) {
    std::vector<int> lost;
    for (Count number = 0; number < outcome.losses_known; ++number)
        if (const int rank = group.rank_of(losses[number]); rank != undefined) lost.push_back(rank);
    return lost.empty() ? Ref(group) : exclude_ranks(group, lost);
}

}  // namespace

void watch_for_losses() {
    engine.set_handler(PacketKind::recovery, Record::handle_packet);
    if (!launch::job().tolerates_failures) [[likely]]
        return;
    if (!news_watch) {
        news_watch = new transport::DescriptorWatch([] {
            const Locked all;
            read_news();
        });
    }
    engine.background.require_thread();
    read_news();
}

void revoke(Communicator& comm) { Record::of(comm).revoke(); }

bool is_revoked(Communicator& comm) {
    const Ref<Communicator> kept(comm);  // another thread may free it meanwhile
    return poll_until([&] { return comm.is_revoked(); }) || comm.is_revoked();
}

Ref<Group> failed_group(Communicator& comm, bool only_acknowledged) {
    std::vector<ProcessId> members;
    for (const Count number : losses_in(comm)) members.push_back(losses[number]);
    if (only_acknowledged) members.resize(acknowledged_in(comm));
    Ref<Group> group = Group::of(std::move(members));
    if (group->size() > 0) group->session = comm.session();
    return group;
}

int acknowledge_failures(Communicator& comm, int count) {
    if (count < 0) fail(ErrorClass::arg, "num_to_ack is {}, but must not be negative", count);
    return acknowledge(comm, count);
}

// The request keeps the communicator alive.
Request& start_agreement(Communicator& comm, int& flag) {
    Record& record = Record::of(comm);
    const std::span unacknowledged = losses_in(comm).subspan(acknowledged_in(comm));
    Vote own{.losses_acknowledged = unacknowledged.empty() ? losses.count() : unacknowledged[0]};
    own.flags[record.side()] = flag;
    Request& request = Request::create_for(comm, Phase::running);
    record.agree(own, [&, side = comm.is_inter() ? 1 - record.side() : 0](const Vote& outcome) {
        flag = outcome.flags[side];
        const std::optional<Error> error = error_of_agreement(comm, outcome);
        error ? request.fail_with(*error) : request.complete();
    });
    request.continue_in_background();
    return request;
}

Request& start_shrink(Communicator& comm, Ref<Communicator>& shrunken) {
    // Its id for now must not be the one proposed, since notices for that may come before its members are known.
    shrunken = comm.derive(new_context_id(), comm.group(), comm.is_inter() ? &comm.remote_group() : nullptr);
    Request& request = Request::create_for(comm, Phase::running);
    Record::of(comm).agree({.context = new_context_id()}, [&comm, &request, shrunken](const Vote& outcome) {
        if (const std::optional<Error> doubt = doubt_about(outcome)) return request.fail_with(*doubt);
        shrunken->regroup(survivors_in(comm.group(), outcome),
                          comm.is_inter() ? survivors_in(comm.remote_group(), outcome) : nullptr);
        shrunken->settle(outcome.context);
        if (shrunken->remote_size() == 0) revoke(*shrunken);  // no algorithm can do without a remote group
        request.complete();
    });
    request.continue_in_background();
    return request;
}

Ref<Context> gather_survivors(const Context& context) {
    Ref<Context> survivors;
    Record::of(context).agree({.context = new_context_id()}, [&](const Vote& outcome) {
        survivors = make<Context>(outcome.context, survivors_in(context.group(), outcome));
        signal_waiters();
    });
    wait_until([&] { return static_cast<bool>(survivors); });
    survivors->name = context.name;
    survivors->needs_all_members = true;
    return survivors;
}

void wait_for_release(std::span<const std::uint32_t> jobs, const std::function<bool()>& is_needless) {
    is_released = false;
    launch::ask_for_release(jobs);
    awaits_release = true;
    wait_until([&] { return is_released || is_needless(); });
    awaits_release = false;
}

bool is_awaiting_release() { return awaits_release; }

}  // namespace tern
