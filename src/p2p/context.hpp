// A space of messages among a group, or between two groups. Communicators, windows and files are or own contexts.
//
// One member makes the id and tells the others. Ids are never reused, so making a context needs no agreement, a
// message may arrive before its context exists, and a stray one can never match in a later context.
#pragma once

#include "base/error_target.hpp"
#include "base/list.hpp"
#include "engine/envelope.hpp"
#include "p2p/group.hpp"
#include "p2p/send_buffer.hpp"

namespace tern {

// Messages on different channels of a context never match.
enum class Channel : ContextId {
    user,
    collective,
    local,    // collectives inside one side of an intercommunicator: ranks name the local group
    service,  // the library's other traffic
    partitioned,
    window_answer,
    window_data,
};
inline constexpr ContextId channel_count = 8;

// It also says which shard a communicator with this id takes.
ContextId new_context_id();

// Ids that all ranks of this job know without being told.
ContextId world_context_id();
ContextId self_context_id();
ContextId job_context_id();   // for the tools
ContextId last_context_id();  // for MPI_Finalize, which must work whatever has become of the world

// What a message bears beside its context and source. The note is not matched; it only travels along.
struct Label {
    Channel channel;
    int tag;
    std::uint32_t note = 0;
};

// Each series of collective calls is matched by itself, so a member may start calls of different series in any order.
struct CollectiveTag {
    static constexpr std::uint32_t step = 128;  // from one call of a series to the next
    // The series below these belong to the layer of collectives. The one above them would lead to any_tag.
    static constexpr unsigned duplicates = 125, internal = 126;

    int value() const { return static_cast<int>(number * step + series); }

    unsigned series;
    std::uint32_t number;  // of the call in its series
};

// What has befallen a context. See p2p/trouble.hpp.
struct Trouble {
    bool is_revoked = false;
    std::vector<Count> losses;  // the numbers of its lost members, rising
    int acknowledged = 0;       // how many of those
};

class Context : public ErrorTarget, public Link<Context> {
public:
    using All = List<Context, Context>;
    static constinit inline All all;

    // Without a remote group the members talk among themselves.
    Context(ContextId id, Ref<Group> group, Ref<Group> remote_group = {});

    ContextId id() const { return id_; }
    ContextId id(Channel channel) const { return id_ + static_cast<ContextId>(channel); }

    Shard& shard() const { return *shard_; }

    int rank() const { return rank_; }
    int size() const { return group_->size(); }
    Group& group() const { return *group_; }

    // The group that sources and destinations count in: the local group unless this context is between two.
    Group& remote_group() const { return *remote_group_; }
    int remote_size() const { return remote_size_; }
    bool is_inter() const { return is_inter_; }

    ProcessId process(int rank, Channel channel) const {
        return (channel == Channel::local ? *group_ : *remote_group_)[rank];
    }

    // For the library's own collective steps, which all members start in the same order.
    int next_collective_tag() { return CollectiveTag{CollectiveTag::internal, internal_calls_++}.value(); }

    bool is_troubled() const { return unlikely(trouble != nullptr); }
    bool is_revoked() const { return is_troubled() && trouble->is_revoked; }
    // After each loss of a member or revocation, under all shards and the rules of Observer.
    virtual void meet_trouble() {}

    // Has a revocation of `parent` reach this context too, until it leaves that.
    void serve(const Context& parent);
    void leave_parent() { parent_id_ = 0; }
    ContextId parent_id() const { return parent_id_; }

    std::unique_ptr<Trouble> trouble;  // null while all is well
    bool needs_all_members = false;    // a loss ends all transfers, and not just the collectives'

    Ref<Object> collective_state;  // what the layer of collectives keeps for this context

    // For buffered sends: this context's own buffer, and that of the session which it comes from.
    Ref<SendBuffer> send_buffer;
    Ref<SendBuffer> session_send_buffer;

protected:
    ~Context() override;

    bool is_listed() const override { return true; }

    // For a communicator, once its members have agreed on its id and while nothing is pending on it. It leaves the
    // first shard if the id says so and shared memory reaches all members.
    void settle(ContextId id);
    // Before that, for one whose members were not known when it was made.
    void regroup(Ref<Group> group, Ref<Group> remote_group);

private:
    ContextId id_;
    Shard* shard_ = &engine.first_shard();
    Ref<Group> group_;
    Ref<Group> remote_group_;
    int rank_;
    int remote_size_;
    std::uint32_t internal_calls_ = 0;
    bool is_inter_;
    ContextId parent_id_ = 0;
};

}  // namespace tern
