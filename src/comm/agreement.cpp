#include "comm/agreement.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "coll/observer.hpp"
#include "comm/collectives.hpp"
#include "p2p/batch.hpp"
#include "p2p/trouble.hpp"

namespace tern {
namespace {

Buffer contents_of(const Parcel& parcel) { return Buffer::of_bytes(parcel.bytes.data(), std::ssize(parcel.bytes)); }

}  // namespace

// This process's place in a binomial tree of `members`, with `members[root]` at its top.
class BinomialTree {
public:
    BinomialTree(const Context& context, const Label& label, const Group& members, int root)
        : context_(context), label_(label) {
        require_unrevoked(context);
        const unsigned size = members.size();
        const unsigned place = (members.own_rank() + size - root) % size;
        const auto rank_at = [&](unsigned other) { return context.group().rank_of(members[(other + root) % size]); };
        const unsigned reach = place == 0 ? std::bit_ceil(size) : place & -place;
        if (place != 0) parent_ = rank_at(place - reach);
        for (unsigned distance = reach / 2; distance > 0; distance /= 2)
            if (place + distance < size) children_.push_back(rank_at(place + distance));
    }

    // At the top, this ends when all members have begun it.
    Task assemble() const {
        const Buffer nothing = Buffer::of_bytes(nullptr, 0);
        Batch batch(context_, label_);
        for (const int child : children_) batch.receive(nothing, child);
        co_await batch;
        batch.send(nothing, parent_);
        co_await batch;
    }

    Task broadcast(Buffer data) const {
        Batch batch(context_, label_);
        batch.receive(data, parent_);
        co_await batch;
        for (const int child : children_) batch.send(data, child);
        co_await batch;
    }

    // Both of those, for the top's id. A member passes on a failure as it would the id, since the context may have
    // other members, and so cannot take the loss of one of these as the end of all their transfers.
    ContextId hand_down(ContextId id) const {
        Batch batch(context_, label_);
        std::optional<Error> failure;
        const auto finish_step = [&] {
            try {
                batch.wait();
            } catch (const Error& error) {
                failure = error;
            }
        };
        bool is_whole[std::numeric_limits<int>::digits] = {};  // the subtree of each child
        for (std::size_t child = 0; child < children_.size(); ++child)
            batch.receive(bytes_of(is_whole[child]), children_[child]);
        finish_step();
        const bool has_all = std::all_of(is_whole, is_whole + children_.size(), std::identity());
        batch.send(bytes_of(has_all), parent_);
        batch.receive(bytes_of(id), parent_);
        finish_step();
        if (failure || !has_all) id = 0;
        for (const int child : children_) batch.send(bytes_of(id), child);
        finish_step();
        if (id == 0) throw failure.value_or(Error(ErrorClass::proc_failed, "a member of the group has died"));
        return id;
    }

private:
    const Context& context_;
    Label label_;
    int parent_ = proc_null;
    std::vector<int> children_;
};

ContextId agree_on_id(const Context& context, const Label& label, const Group& members) {
    return BinomialTree(context, label, members, 0).hand_down(members[0] == this_process() ? new_context_id() : 0);
}

Task agree_on_id(const Context& context, int tag, ContextId& id) {
    const BinomialTree tree(context, {Channel::local, tag}, context.group(), 0);
    co_await tree.assemble();
    if (context.rank() == 0) id = new_context_id();
    if (context.rank() == 0 && context.is_inter()) {
        ContextId other_id = 0;
        Batch batch(context, {Channel::collective, tag});
        batch.send(bytes_of(id), 0);
        batch.receive(bytes_of(other_id), 0);
        co_await batch;
        id = std::min(id, other_id);
    }
    co_await tree.broadcast(bytes_of(id));
}

ContextId agree_on_id(Context& context) {
    ContextId id = context.rank() == 0 && !context.is_inter() ? new_context_id() : 0;
    if (context.is_inter())
        agree_on_id(context, context.next_collective_tag(), id).run();
    else
        coll::run_allreduce(&id, bytes_of(id), predefined(PredefinedOp::bor), context, coll::Form::internal);
    return id;
}

Parcel swap_parcels(const Context& context, const Label& label, int partner, const Parcel& own) {
    const std::size_t own_length = own.bytes.size();
    std::size_t length = 0;
    Parcel parcel;
    Batch batch(context, label);
    batch.send(bytes_of(own_length), partner);
    batch.receive(bytes_of(length), partner);
    batch.wait();
    parcel.bytes.resize(length);
    batch.send(contents_of(own), partner);
    batch.receive(contents_of(parcel), partner);
    batch.wait();
    return parcel;
}

Parcel follow_leader(Context& context, int leader, const std::function<Parcel()>& work) {
    coll::tell_of_meeting(context);
    const BinomialTree tree(context, next_local_label(context), context.group(), leader);
    tree.assemble().run();
    Parcel parcel;  // or an error's message
    struct {
        Count length = 0;
        ErrorClass error = ErrorClass::success;
        int padding = 0;
    } outcome;
    if (context.rank() == leader) {
        try {
            parcel.bytes = work().bytes;
        } catch (const Error& error) {
            outcome.error = error.error_class();
            parcel.bytes = error.what();
        }
        outcome.length = std::ssize(parcel.bytes);
    }
    tree.broadcast(bytes_of(outcome)).run();
    parcel.bytes.resize(outcome.length);
    tree.broadcast(contents_of(parcel)).run();
    if (outcome.error != ErrorClass::success) throw Error(outcome.error, parcel.bytes);
    return parcel;
}

}  // namespace tern
