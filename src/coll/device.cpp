#include "coll/device.hpp"

#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

bool gets_result(const Collective& c) {
    if (c.kind == Kind::reduce) return c.is_root();
    return c.kind != Kind::exscan || c.context->rank() > 0;
}

// At the root of an intercommunicator, `send` is the result too.
bool has_one_buffer(const Collective& c) { return c.in_place || (c.kind == Kind::reduce && c.root == intercomm_root); }

}  // namespace

bool reduces_on_device(const Collective& c) {
    if (!c.op || c.root == proc_null) return false;
    return gpu::on_device(c.send.first) || (gets_result(c) && gpu::on_device(c.receive.first));
}

Task reduce_through_host(const Collective& collective, Call& call, Task (*algorithm)(const Collective&, Call&)) {
    const Buffer& result = collective.receive.first;
    const gpu::HostCopy operand(collective.send.first);
    if (collective.root != intercomm_root) operand.fetch();

    Collective on_host = collective;
    on_host.send.first = operand.buffer();
    std::optional<gpu::HostCopy> own_result;
    if (has_one_buffer(collective))
        on_host.receive.first.address = operand.buffer().address;
    else if (gets_result(collective))
        on_host.receive.first = own_result.emplace(result).buffer();
    co_await algorithm(on_host, call);
    if (gets_result(collective) && on_host.receive.first.address != result.address)
        gpu::copy(on_host.receive.first, result);
}

void reduce_anywhere(const Buffer& in, const Buffer& inout, Op& op) {
    if (!gpu::on_device(in) && !gpu::on_device(inout)) return reduce_local(in, inout, op);
    const Ref<Op> kept_op = op;
    const Ref<Datatype> type = in.type;
    const Segments segments(in.count, *type);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const gpu::HostCopy left(segments.of(in, segment)), right(segments.of(inout, segment));
        left.fetch();
        right.fetch();
        reduce_local(left.buffer(), right.buffer(), op);
        right.store();
    }
}

}  // namespace tern::coll
