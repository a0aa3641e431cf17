#include "comm/agreement.hpp"

#include <bit>

#include "comm/collectives.hpp"
#include "p2p/batch.hpp"

namespace tern {
namespace {

Buffer contents_of(const Parcel& parcel) { return Buffer::of_bytes(parcel.bytes.data(), std::ssize(parcel.bytes)); }

// A broadcast down a binomial tree, from `members[root]`.
Task spread(const Context& context, Label label, const Group& members, int root, Buffer data) {
    const unsigned size = members.size();
    const unsigned place = (members.own_rank() + size - root) % size;
    const auto rank_at = [&](unsigned other) { return context.group().rank_of(members[(other + root) % size]); };
    const unsigned reach = place == 0 ? std::bit_ceil(size) : place & -place;
    Batch batch(context, label);
    if (place != 0) batch.receive(data, rank_at(place - reach));
    co_await batch;
    for (unsigned distance = reach / 2; distance > 0; distance /= 2)
        if (place + distance < size) batch.send(data, rank_at(place + distance));
    co_await batch;
}

}  // namespace

ContextId agree_on_id(const Context& context, const Label& label, const Group& members) {
    ContextId id = members[0] == this_process() ? new_context_id() : 0;
    spread(context, label, members, 0, bytes_of(id)).run();
    return id;
}

Task agree_on_id(const Context& context, int tag, ContextId& id) {
    if (context.rank() == 0) id = new_context_id();
    if (context.rank() == 0 && context.is_inter()) {
        Batch batch(context, {Channel::collective, tag});
        if (comes_first(context.group(), context.remote_group()))
            batch.send(bytes_of(id), 0);
        else
            batch.receive(bytes_of(id), 0);
        co_await batch;
    }
    co_await spread(context, {Channel::local, tag}, context.group(), 0, bytes_of(id));
}

ContextId agree_on_id(Context& context) {
    ContextId id = context.rank() == 0 && !context.is_inter() ? new_context_id() : 0;
    if (context.is_inter())
        agree_on_id(context, context.next_collective_tag(), id).run();
    else
        coll::bcast(bytes_of(id), 0, context).run();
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
    const Label label = next_local_label(context);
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
    spread(context, label, context.group(), leader, bytes_of(outcome)).run();
    parcel.bytes.resize(outcome.length);
    spread(context, label, context.group(), leader, contents_of(parcel)).run();
    if (outcome.error != ErrorClass::success) throw Error(outcome.error, parcel.bytes);
    return parcel;
}

}  // namespace tern
