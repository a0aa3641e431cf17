// Checks the arguments of collectives, and brings them into the one form that the algorithms take.
#include "coll/collective.hpp"

namespace tern::coll {
namespace {

void check_in_place(const Context& context, int root = Signature::unspecified) {
    if (context.is_inter()) fail(ErrorClass::buffer, "MPI_IN_PLACE is not allowed on an intercommunicator");
    if (root != Signature::unspecified && root != context.rank())
        fail(ErrorClass::buffer, "only the root, rank {}, may pass MPI_IN_PLACE", root);
}

Collective reduce_scatter_of(Kind kind, std::optional<const void*> send, void* receive, Count total, Count own_count,
                             Datatype& type, Op& op, Context& context) {
    op.check(type);
    if (!send) check_in_place(context);
    return {.kind = kind,
            .context = &context,
            .send = Buffer::checked(send.value_or(receive), total, type),
            .receive = Buffer::checked(receive, own_count, type),
            .in_place = !send,
            .op = &op};
}

}  // namespace

Collective gather(const std::optional<Buffer>& send, const Blocks& receive, int root, Context& context, Kind kind) {
    if (!send && root >= 0) check_in_place(context, root);
    const Buffer own = send ? *send : root >= 0 ? receive[root] : Buffer{};
    return {.kind = kind, .context = &context, .send = own, .receive = receive, .in_place = !send, .root = root};
}

Collective scatter(const Blocks& send, const std::optional<Buffer>& receive, int root, Context& context, Kind kind) {
    Collective reverse = gather(receive, send, root, context, kind);
    std::swap(reverse.send, reverse.receive);
    return reverse;
}

Collective allgather(const std::optional<Buffer>& send, const Blocks& receive, Context& context, Kind kind) {
    if (!send) check_in_place(context);
    return {kind, &context, Blocks::repeating(send ? *send : receive[context.rank()]), receive, !send};
}

Collective alltoall(const std::optional<Blocks>& send, const Blocks& receive, Context& context, Kind kind) {
    if (!send) check_in_place(context);
    return {kind, &context, send.value_or(receive), receive, !send};
}

Collective neighbour_exchange(const Blocks& send, const Blocks& receive, const Neighbours& neighbours, Context& context,
                              Kind kind) {
    return {.kind = kind, .context = &context, .send = send, .receive = receive, .neighbours = neighbours};
}

Collective allreduce(const std::optional<Buffer>& send, const Buffer& receive, Op& op, Context& context) {
    op.check(*receive.type);
    if (!send) check_in_place(context);
    return {.kind = Kind::allreduce,
            .context = &context,
            .send = send ? *send : receive,
            .receive = receive,
            .in_place = !send,
            .op = &op};
}

Collective reduce(const std::optional<Buffer>& send, const Buffer& receive, Op* op, int root, Context& context) {
    if (root == proc_null) return {.kind = Kind::reduce, .context = &context, .root = root};
    if (!send && root >= 0) check_in_place(context, root);
    const Buffer in = send && root >= 0 ? *send : receive;
    if (!op) fail(ErrorClass::op, "op is MPI_OP_NULL");
    op->check(*in.type);
    return {.kind = Kind::reduce,
            .context = &context,
            .send = in,
            .receive = receive,
            .in_place = !send,
            .root = root,
            .op = op};
}

Collective scan(const std::optional<Buffer>& send, const Buffer& receive, Op& op, Context& context, Kind kind) {
    if (context.is_inter()) fail(ErrorClass::comm, "a scan is not defined on an intercommunicator");
    // Rank 0 gets no result from an exclusive scan, and needs no buffer for one.
    Collective collective =
        allreduce(send, receive.type ? receive : Buffer::of(nullptr, send->count, *send->type), op, context);
    collective.kind = kind;
    return collective;
}

Collective reduce_scatter_block(std::optional<const void*> send, void* receive, Count count, Datatype& type, Op& op,
                                Context& context) {
    const Count total = Blocks::checked(send.value_or(receive), count, type, context.size()).stride * context.size();
    return reduce_scatter_of(Kind::reduce_scatter_block, send, receive, total, count, type, op, context);
}

Collective reduce_scatter(std::optional<const void*> send, void* receive, std::span<const Count> counts, Datatype& type,
                          Op& op, Context& context) {
    Count total = 0;
    for (const Count count : counts)
        if (__builtin_add_overflow(total, count, &total)) fail(ErrorClass::count, "the sum of the counts overflows");
    Collective collective =
        reduce_scatter_of(Kind::reduce_scatter, send, receive, total, counts[context.rank()], type, op, context);
    collective.receive.counts = counts;
    return collective;
}

void Collective::reject_aliasing() const {
    if (in_place || context->is_inter() || kind <= Kind::bcast || kind >= Kind::neighbor_allgather) return;
    if (root != Signature::unspecified && !is_root()) return;
    const bool scatters = kind == Kind::scatter || kind == Kind::scatterv;
    const bool gathers = kind == Kind::gather || kind == Kind::gatherv;
    const Buffer from = op || gathers ? send.first : send[context->rank()];
    const Buffer to = op || scatters ? receive.first : receive[context->rank()];
    if (from.address && from.address == to.address && from.type == to.type && from.bytes() > 0 && to.count > 0)
        fail(ErrorClass::buffer, "the send and receive buffers are the same; pass MPI_IN_PLACE for one of them");
}

}  // namespace tern::coll
