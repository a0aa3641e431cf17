#include "coll/combine.hpp"

#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

Task combine_by_kernel(Call& call, std::span<const int> operands, Buffer own, Buffer out, Kernel kernel) {
    CombiningSink sink;
    Transfers transfers(call);
    for (const int operand : operands) {
        if (operand == call.rank()) continue;
        sink = {kernel, CombiningSink::Incoming::left, own, out};
        transfers.receive(out, operand, &sink);
        co_await transfers;
        own = out;
    }
    copy_unless_same(own, out);
}

// An operation gives its result in place of its right operand, so this goes from the last operand to the first.
Task combine_in_order(Call& call, std::span<const int> operands, Buffer own, Buffer out, const Op& op) {
    const int last = op.commutative() ? call.rank() : operands.back();
    const bool must_keep_own = own.address == out.address && last != call.rank();
    const Scratch scratch(out.count, *out.type, must_keep_own ? 2 : 1);
    const Buffer incoming = scratch[0], result = must_keep_own ? scratch[1] : out;
    Transfers transfers(call);
    if (last == call.rank()) {
        copy_unless_same(own, result);
    } else {
        transfers.receive(result, last);
        co_await transfers;
    }
    for (auto operand = operands.rbegin(); operand != operands.rend(); ++operand) {
        if (*operand == last) continue;
        if (*operand != call.rank()) {
            transfers.receive(incoming, *operand);
            co_await transfers;
        }
        op.apply(*operand == call.rank() ? own.address : incoming.address, result.address, out.count, *out.type);
    }
    copy_unless_same(result, out);
}

}  // namespace

Task combine(Call& call, std::span<const int> operands, Buffer own, Buffer out, const Op& op) {
    if (const Kernel kernel = op.kernel(*out.type)) return combine_by_kernel(call, operands, own, out, kernel);
    return combine_in_order(call, operands, own, out, op);
}

}  // namespace tern::coll
