// MPI_Barrier and MPI_Allreduce. Short data travels whole, by the group's plan; long data is divided among the ranks.
//
// Either each element of the result is computed by one rank and copied to the others, or all ranks combine the same
// operands in the same order. So all get the same bits.
#include "coll/algorithms.hpp"
#include "coll/columns.hpp"
#include "coll/combine.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"

namespace tern::coll {
namespace {

// Measured for 256 KiB with 8 ranks on 2 cores: 185 us, against 210 with radix 2 and 235 with radix 8.
constexpr int crowded_radix = 4;

// Whole values take half as many steps as divided ones, but each rank then copies and combines more.
bool travels_whole(Count bytes, const Geometry& geometry) {
    constexpr Count always = 2_KiB, most_sent = 16_KiB;
    if (geometry.has_big_machines())
        return bytes <= 512 + (geometry.placement() ? 128 * machine_tree_depth(geometry) : 0);
    return bytes <= always || (bytes <= most_sent && bytes * (geometry.size() - 1) <= most_sent);
}

// Combines from the last operand to the first, as the direct path does.
void combine_round(std::span<const int> operands, int rank, const Buffer& own, const Scratch& slots, const Buffer& out,
                   const Op& op) {
    const auto value_of = [&](std::size_t i) { return operands[i] == rank ? own : slots[i]; };
    const std::size_t last = operands.size() - 1;
    const Buffer result = slots[last];
    copy_unless_same(value_of(last), result);
    for (std::size_t i = last; i-- > 0;) op.apply(value_of(i).address, result.address, out.count, *out.type);
    copy(result, out);
}

Task allreduce_whole(Call& call, Buffer value, Buffer out, const Op& op) {
    const Plan& plan = call.geometry().plan(order_for(op));
    const Kernel kernel = op.kernel(*out.type);
    std::optional<Scratch> slots;
    CombiningSink sink;
    Transfers transfers(call);
    for (const Round& round : plan.rounds) {
        const std::span operands = round.operands;
        for (const int target : round.targets) transfers.send(value, target);
        const bool on_arrival = kernel && operands.size() == 2 && (transfers.done() || value.address != out.address);
        const bool in_slots = operands.size() > 1 && !on_arrival;
        if (on_arrival) {
            const bool own_first = operands[0] == call.rank();
            sink = {kernel, own_first ? CombiningSink::Incoming::right : CombiningSink::Incoming::left, value, out};
            transfers.receive(out, operands[own_first], &sink);
        } else if (in_slots) {
            if (!slots) slots.emplace(out.count, *out.type, plan.most_operands);
            for (std::size_t i = 0; i < operands.size(); ++i)
                if (operands[i] != call.rank()) transfers.receive((*slots)[i], operands[i]);
        } else if (!operands.empty()) {
            transfers.receive(out, operands[0]);  // the answer to what was just sent, which has left by then
        }
        co_await transfers;
        if (in_slots) combine_round(operands, call.rank(), value, *slots, out, op);
        if (!operands.empty()) value = out;
    }
    copy_unless_same(value, out);
}

// The ranks along the first dimension each reduce one share, have the other dimensions complete it, and swap results.
Task allreduce_shares(Call& call, const Butterfly& butterfly, std::span<const Butterfly::Dimension> dimensions,
                      Buffer in, Buffer out, const Op& op) {
    const auto [radix, stride, own] = dimensions.front();
    const auto share = [radix = radix](const Buffer& whole, int digit) {
        const Count first = whole.count * digit / radix;
        return whole.items(first, whole.count * (digit + 1) / radix - first);
    };
    std::vector<int> ranks = butterfly.ranks_along(dimensions.front());
    const Buffer own_share = share(out, own);
    Transfers transfers(call);
    for (int step = 1; step < radix; ++step) {
        const int digit = (own + radix - step) % radix;
        transfers.send(share(in, digit), ranks[digit]);
    }
    std::vector<int> operands = ranks;
    if (op.commutative()) std::rotate(operands.begin(), operands.begin() + own, operands.end());
    co_await combine(call, operands, share(in, own), own_share, op);
    // In place too, a rank's result arrives only after the operand that it replaces has left.
    for (int digit = 0; digit < radix; ++digit)
        if (digit != own) transfers.receive(share(out, digit), ranks[digit]);
    if (dimensions.size() > 1)
        co_await allreduce_shares(call, butterfly, dimensions.subspan(1), own_share, own_share, op);
    for (int step = 1; step < radix; ++step) transfers.send(own_share, ranks[(own + step) % radix]);
    co_await transfers;
}

Task allreduce_divided(Call& call, Buffer whole_in, Buffer whole_out, const Op& op, Team team) {
    const Butterfly butterfly(team, call.geometry().crowded() ? crowded_radix : 2);
    const Segments segments(whole_out.count, *whole_out.type);
    Transfers transfers(call);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        Buffer in = segments.of(whole_in, segment);
        const Buffer out = segments.of(whole_out, segment);
        if (butterfly.is_guest()) {
            transfers.send(in, butterfly.partner());
            transfers.receive(out, butterfly.partner());
        } else if (butterfly.is_host()) {
            const std::array pair{call.rank(), butterfly.partner()};
            co_await combine(call, pair, in, out, op);
            co_await allreduce_shares(call, butterfly, butterfly.dimensions(), out, out, op);
            transfers.send(out, butterfly.partner());
        } else {
            co_await allreduce_shares(call, butterfly, butterfly.dimensions(), in, out, op);
        }
        co_await transfers;
    }
}

Task allreduce_by_machine(Call& call, Buffer in, Buffer out, const Op& op) {
    const int leader = call.geometry().local_ranks().rank_of(0);
    co_await reduce_within(call, in, out, op, leader, Scope::machine);
    if (call.rank() == leader) co_await allreduce_divided(call, out, out, op, call.geometry().machines());
    co_await spread(call, out, leader, Scope::machine);
}

Task allreduce_in_shared_segments(Call& call, Buffer in, Buffer out, Kernel kernel) {
    const ByteRange whole{0, out.bytes()};
    std::vector<Portion> everyone(call.size());
    for (int step = 0; step < call.size(); ++step) everyone[step] = {wrapped(call.rank() + step, call.size()), whole};
    const SharedReduction reduction{call, kernel, out.type->size()};
    const Bundle operand(in), result(out);
    co_await reduction.reduce(operand, whole, everyone, {result, 0});
}

}  // namespace

Task barrier_within(Call& call) {
    const Buffer nothing = Buffer::of_bytes(nullptr, 0);
    return allreduce_whole(call, nothing, nothing, predefined(PredefinedOp::bor));
}

Task allreduce_within(Call& call, Buffer in, Buffer out, const Op& op) {
    const Geometry& geometry = call.geometry();
    if (travels_whole(out.bytes(), geometry) || call.size() == 1) return allreduce_whole(call, in, out, op);
    const Kernel kernel = op.kernel(*out.type);
    if (kernel && suits_shared_segments(geometry, Scope::group, out.bytes() / call.size(), 2_KiB))
        return allreduce_in_shared_segments(call, in, out, kernel);
    if (kernel && suits_columns(geometry, out.bytes())) return allreduce_in_columns(call, in, out, 0, kernel);
    if (geometry.placement() && (op.commutative() || geometry.is_consecutive()))
        return allreduce_by_machine(call, in, out, op);
    return allreduce_divided(call, in, out, op, op.commutative() ? geometry.local_ranks() : geometry.everyone());
}

}  // namespace tern::coll
