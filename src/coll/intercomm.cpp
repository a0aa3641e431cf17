// Collectives between two groups that pass through each group's rank 0, its leader.
#include "coll/algorithms.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {

Task barrier_between(Call& call) {
    const Buffer nothing = Buffer::of_bytes(nullptr, 0);
    co_await barrier_within(call);
    if (call.rank() == 0) {
        Transfers transfers(call, Reach::remote_group);
        transfers.send(nothing, 0);
        transfers.receive(nothing, 0);
        co_await transfers;
    }
    co_await spread(call, nothing, 0);
}

Task bcast_between(Call& call, Buffer buffer, int root) {
    Transfers transfers(call, Reach::remote_group);
    if (root == intercomm_root)
        transfers.send(buffer, 0);
    else if (call.rank() == 0)
        transfers.receive(buffer, root);
    co_await transfers;
    if (root != intercomm_root) co_await spread(call, buffer, 0);
}

// `buffer` is the result at the root, and the operand in the other group.
Task reduce_between(Call& call, Buffer buffer, const Op& op, int root) {
    const Segments segments(buffer.count, *buffer.type);
    const bool leads = root != intercomm_root && call.rank() == 0;
    const Scratch scratch(segments.items_each(), *buffer.type, leads ? 1 : 0);
    Transfers transfers(call, Reach::remote_group);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const Buffer part = segments.of(buffer, segment), result = scratch[0].items(0, part.count);
        if (root == intercomm_root)
            transfers.receive(part, 0);
        else
            co_await reduce_within(call, part, result, op, 0);
        if (leads) transfers.send(result, root);
        co_await transfers;
    }
}

Task allreduce_between(Call& call, Buffer in, Buffer out, const Op& op) {
    Transfers transfers(call, Reach::remote_group);
    const Segments segments(out.count, *out.type);
    for (Count segment = 0; call.rank() == 0 && segment < segments.count(); ++segment)
        transfers.receive(segments.of(out, segment), 0);
    co_await reduce_between(call, in, op, 0);
    co_await transfers;
    co_await spread(call, out, 0);
}

}  // namespace tern::coll
