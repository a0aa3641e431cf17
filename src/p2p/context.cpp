#include "p2p/context.hpp"

#include "p2p/protocol.hpp"

namespace tern {
namespace {

// Each rank owns 2^40 ids, starting from a point that the job's random name chooses.
ContextId context_id(int creator, std::uint64_t number) {
    const std::uint64_t start = this_process().job * 0x9e3779b97f4a7c15;
    return start * channel_count + (static_cast<std::uint64_t>(creator) << 40) + number * channel_count;
}

}  // namespace

ContextId world_context_id() { return context_id(0, 0); }
ContextId self_context_id() { return context_id(this_process().rank, 1); }

ContextId job_context_id() { return context_id(0, 2); }

ContextId new_context_id() {
    static std::uint64_t next_number = 3;
    return context_id(this_process().rank, next_number++);
}

Context::Context(ContextId id, Ref<Group> group, Ref<Group> remote_group)
    : id_(id),
      group_(std::move(group)),
      remote_group_(std::move(remote_group)),
      rank_(group_->own_rank()),
      is_inter_(remote_group_) {
    if (!is_inter_) remote_group_ = group_;
    remote_size_ = remote_group_->size();
    all.push_back(*this);
}

Context::~Context() {
    discard_messages(id(Channel::user));
    discard_messages(id(Channel::partitioned));
    all.remove(*this);
}

}  // namespace tern
