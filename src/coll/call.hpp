// One rank's part in one collective call, and the transfers that it makes.
//
// All messages of a call have one tag. Those between the same two ranks match in the order in which they were posted,
// which is all that keeps apart an algorithm's steps, the runs of a persistent call, and calls without a number.
#pragma once

#include "coll/geometry.hpp"
#include "coll/history.hpp"
#include "coll/observer.hpp"
#include "gpu/anywhere.hpp"
#include "p2p/batch.hpp"
#include "p2p/transfer.hpp"

namespace tern::coll {

// What this layer keeps for a context, from its first collective call on.
class ContextState final : public Object {
public:
    static ContextState& of(Context& context) {
        if (!context.collective_state) [[unlikely]]
            create(context);
        return static_cast<ContextState&>(*context.collective_state);
    }

    History& history;
    Geometry geometry;
    const Plan* const direct_plan;  // null if direct.cpp cannot serve this context

private:
    static void create(Context& context);
    explicit ContextState(const Context& context);
    ~ContextState() override;
};

class Call {
public:
    // Draws its series' next tag.
    [[gnu::always_inline]] Call(Context& context, const Signature& signature)
        : context_(context),
          state_(ContextState::of(context)),
          signature_(signature),
          tag_(history().begin(signature, coll::is_numbered(signature, context))),
          block_note_(Note::for_block(signature)) {
        tell_of_meeting(context, signature.root, signature.bytes);
        if (context.is_troubled()) consider_trouble();
    }
    Call(const Call&) = delete;
    Call& operator=(const Call&) = delete;

    Context& context() const { return context_; }
    History& history() const { return state_.history; }
    Geometry& geometry() const { return state_.geometry; }
    const Plan* direct_plan() const { return state_.direct_plan; }
    int rank() const { return geometry().rank(); }
    int size() const { return geometry().size(); }
    const Signature& signature() const { return signature_; }

    int tag() const { return tag_; }
    bool is_numbered() const { return coll::is_numbered(signature_, context_); }

    Note block_note() const { return block_note_; }
    Note note_for(Count message_bytes) const {
        if (message_bytes == signature_.bytes || signature_.bytes == Signature::unspecified) return block_note_;
        return Note::for_piece(signature_);
    }

    // Copies the block that this rank sends to itself, and throws if the sizes disagree.
    void copy_own(const Buffer& from, const Buffer& to) const;

    // A broadcast's root has `bytes`. Goes on with that size if the signature allows it, or throws.
    void meet_other_size(int root, Count bytes);

private:
    [[gnu::cold, gnu::noinline]] void consider_trouble() const;

    Context& context_;
    ContextState& state_;
    Signature signature_;
    int tag_;
    Note block_note_;
};

// A call that may still be running after later ones have begun.
class LastingCall : public Call {
public:
    LastingCall(Context& context, const Signature& signature)
        : Call(context, signature), record_{{}, {tag(), signature}} {
        history().lasting.push_back(record_);
    }
    ~LastingCall() { history().lasting.remove(record_); }

private:
    LastingRecord record_;
};

// The two are the same but on an intercommunicator.
enum class Reach { own_group, remote_group };

class Transfers;
struct alignas(false_sharing_distance) OpenTransfers : List<Transfers, Transfers> {};
constinit inline OpenTransfers open_transfers[shard_count];

// A batch that gives its messages the call's note, and checks the note and the length of those that it receives.
class Transfers final : public Batch, public Link<Transfers> {
public:
    explicit Transfers(Call& call, Reach reach = Reach::own_group)
        : Batch(call.context(),
                {reach == Reach::own_group && call.context().is_inter() ? Channel::local : Channel::collective,
                 call.tag()}),
          call_(call),
          wakeups_(call.context().shard().counts.wakeups) {
        list().push_back(*this);
    }
    ~Transfers() override { list().remove(*this); }

    const Call& call() const { return call_; }

    void send(const Buffer& buffer, int destination) {
        label.note = call_.note_for(buffer.bytes()).bits;
        Batch::send(buffer, destination);
    }

    // As Call's. A call without a number still takes its messages after an error, or the next call would get them.
    void copy_own(const Buffer& from, const Buffer& to);

    // For the first wave of a broadcast: a message that is the data, or announces how much of it will follow.
    void announce(const Count& bytes, int destination) {
        label.note = Note::for_announcement(call_.signature()).bits;
        Batch::send(Buffer::of_bytes(&bytes, sizeof bytes), destination);
    }
    void receive_of_any_length(const Buffer& buffer, int source) {
        any_length_ = true;
        receive(buffer, source);
    }
    bool was_announcement() const { return was_announcement_; }

    // For each look at waiting calls. True at the second look in a row that finds nothing completed.
    bool has_just_stalled() { return quiet_looks_ < 2 && ++quiet_looks_ == 2; }

private:
    OpenTransfers& list() const { return open_transfers[call_.context().shard().index()]; }
    void inspect(Request& request) override;
    void rouse_machine();

    Call& call_;
    Count wakeups_;  // of the shard, when this last looked
    std::uint8_t quiet_looks_ = 0;
    bool any_length_ = false;
    bool was_announcement_ = false;
};

// Needs all shards.
template <class Visit>
void for_each_open_transfers(Visit visit) {
    for (const OpenTransfers& list : open_transfers)
        for (Transfers* each = list.first(); each; each = OpenTransfers::after(*each)) visit(*each);
}

// Does nothing for buffers that are one and the same.
inline void copy_unless_same(const Buffer& from, const Buffer& to) {
    if (from.address != to.address || from.type != to.type) gpu::copy_anywhere(from, to);
}

}  // namespace tern::coll
