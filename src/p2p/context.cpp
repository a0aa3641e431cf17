#include "p2p/context.hpp"

#include "launch/job.hpp"
#include "p2p/trouble.hpp"
#include "protocol/receiving.hpp"

namespace tern {
namespace {

constinit int contexts_on[shard_count]{};  // the count of the first shard means nothing

// Each rank owns 2^40 ids, starting from a point that the job's random name chooses. From the top, they hold the
// number, the shard and the channel.
ContextId context_id(int creator, std::uint64_t number, int shard = 0) {
    const std::uint64_t start = this_process().job * 0x9e3779b97f4a7c15;
    return ((start + number) * shard_count + shard) * channel_count + (static_cast<std::uint64_t>(creator) << 40);
}

// Of the shards after the first. Equal ones are taken in turn, for communicators that are made at once.
int least_used_shard(std::uint64_t turn) {
    const auto shard_at = [&](int step) { return 1 + static_cast<int>((turn + step) % (shard_count - 1)); };
    int best = shard_at(0);
    for (int step = 1; step < shard_count - 1; ++step)
        if (contexts_on[shard_at(step)] < contexts_on[best]) best = shard_at(step);
    return best;
}

bool is_on_this_machine(const Group& group) {
    const launch::Job& job = launch::job();
    if (group.size() > job.local_size) return false;
    for (int rank = 0; rank < group.size(); ++rank)
        if (group[rank].job != job.id || job.local_index_of(group[rank].rank) < 0) return false;
    return true;
}

}  // namespace

ContextId world_context_id() { return context_id(0, 0); }
ContextId self_context_id() { return context_id(this_process().rank, 1); }

ContextId job_context_id() { return context_id(0, 2); }
ContextId last_context_id() { return context_id(0, 3); }

ContextId new_context_id() {
    static std::uint64_t next_number = 4;
    const std::uint64_t number = next_number++;
    return context_id(this_process().rank, number, engine.spreads_communicators() ? least_used_shard(number) : 0);
}

Context::Context(ContextId id, Ref<Group> group, Ref<Group> remote_group) : id_(id) {
    regroup(std::move(group), std::move(remote_group));
    find_earlier_trouble(*this);
    all.push_back(*this);
}

void Context::regroup(Ref<Group> group, Ref<Group> remote_group) {
    is_inter_ = static_cast<bool>(remote_group);
    group_ = std::move(group);
    remote_group_ = is_inter_ ? std::move(remote_group) : group_;
    rank_ = group_->own_rank();
    remote_size_ = remote_group_->size();
}

void Context::settle(ContextId id) {
    if (std::exchange(id_, id) != id) find_earlier_trouble(*this);
    const auto shard = static_cast<int>(id / channel_count % shard_count);
    shard_ = &engine.shard(shard != 0 && is_on_this_machine(*group_) && is_on_this_machine(*remote_group_) ? shard : 0);
    ++contexts_on[shard_->index()];
}

Context::~Context() {
    discard_messages(*shard_, id(Channel::user));
    discard_messages(*shard_, id(Channel::partitioned));
    --contexts_on[shard_->index()];
    all.remove(*this);
}

}  // namespace tern
