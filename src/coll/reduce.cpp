// MPI_Reduce.
#include "coll/algorithms.hpp"
#include "coll/columns.hpp"
#include "coll/combine.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"

namespace tern::coll {
namespace {

Task reduce_along_tree(Call& call, Buffer in, Buffer out, const Op& op, int root, Scope scope) {
    const Pipeline pipeline(call.geometry(), scope, in.bytes());
    const Tree tree = pipeline.tree(call.geometry(), scope, root, order_for(op));
    const bool is_root = tree.parent() == proc_null, stages_results = !is_root && tree.has_children();
    const std::vector<int> operands = tree.family(call.rank());
    const Segments segments(in.count, *in.type, pipeline.segment_bytes);
    const Scratch stages(segments.items_each(), *in.type, stages_results ? (segments.count() > 1 ? 2 : 1) : 0);
    Transfers transfers(call);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const Buffer own = segments.of(in, segment);
        Buffer result = own;
        if (is_root) result = segments.of(out, segment);
        if (stages_results) result = stages[segment % 2].items(0, own.count);
        if (is_root || stages_results) co_await combine(call, operands, own, result, op);
        co_await transfers;
        transfers.send(result, tree.parent());
    }
    co_await transfers;
}

Task reduce_in_shared_segments(Call& call, Buffer in, Buffer out, Kernel kernel, int root) {
    const ByteRange whole{0, in.bytes()};
    const std::array reader{Portion{root, whole}};
    const SharedReduction reduction{call, kernel, in.type->size()};
    const Bundle operand(in), result(out);
    co_await reduction.reduce(operand, whole, reader, {result, 0});
}

}  // namespace

Task reduce_within(Call& call, Buffer in, Buffer out, const Op& op, int root, Scope scope) {
    const Geometry& geometry = call.geometry();
    if (const Kernel kernel = op.kernel(*in.type); kernel && scope == Scope::group) {
        if (suits_columns(geometry, in.bytes())) return reduce_in_columns(call, in, out, op, root);
        if (geometry.has_big_machines() && suits_shared_segments(geometry, scope, in.bytes() / call.size(), 512))
            return reduce_in_shared_segments(call, in, out, kernel, root);
    }
    return reduce_along_tree(call, in, out, op, root, scope);
}

}  // namespace tern::coll
