// MPI_Barrier and MPI_Allreduce. Short data travels whole, by the group's plan; long data is divided among the ranks.
//
// Either each element of the result is computed by one rank and copied to the others, or all ranks combine the same
// operands in the same order. So all get the same bits.
#include "coll/algorithms.hpp"
#include "coll/combine.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// Whole values take half as many steps as divided ones, but each rank then copies and combines more.
bool travels_whole(Count bytes, const Geometry& geometry) {
    constexpr Count always = 2_KiB, most_sent = 16_KiB;
    return bytes <= always || (bytes <= most_sent && bytes * (geometry.size() - 1) <= most_sent);
}

void post_signals(Transfers& transfers, const Round& round, int rank) {
    const Buffer nothing = Buffer::of_bytes(nullptr, 0);
    for (const int target : round.targets) transfers.send(nothing, target);
    for (const int operand : round.operands)
        if (operand != rank) transfers.receive(nothing, operand);
}

int most_operands(const Plan& plan) {
    std::size_t most = 0;
    for (const Round& round : plan) most = std::max(most, round.operands.size());
    return static_cast<int>(most);
}

// Follows a plan. For each round: post(), wait for the transfers, finish().
class WholeValues {
public:
    [[gnu::always_inline]] WholeValues(Call& call, const Buffer& in, const Buffer& out, const Op& op)
        : plan(call.geometry().plan(call.geometry().scope(op.commutative()))),
          rank_(call.rank()),
          op_(op),
          kernel_(op.kernel(*out.type)),
          value_(in),
          out_(out),
          slots_(out.count, *out.type, most_operands(plan)),
          transfers(call) {
        if (plan.empty()) copy_unless_same(in, out);
    }

    [[gnu::always_inline]] void post(const Round& round) {
        for (const int target : round.targets) transfers.send(value_, target);
        const std::span operands = round.operands;
        combines_on_arrival_ = kernel_ && operands.size() == 2 && out_.bytes() > shortest_for_sink &&
                               (transfers.done() || value_.address != out_.address);
        if (combines_on_arrival_) {
            const bool own_first = operands[0] == rank_;
            sink_ = {kernel_, own_first ? CombiningSink::Incoming::right : CombiningSink::Incoming::left, value_, out_};
            transfers.receive(out_, operands[own_first], &sink_);
        } else if (operands.size() == 1) {
            transfers.receive(out_, operands[0]);  // the answer to what was just sent, which has left by then
        } else {
            for (std::size_t i = 0; i < operands.size(); ++i)
                if (operands[i] != rank_) transfers.receive(slots_[i], operands[i]);
        }
    }

    [[gnu::always_inline]] void finish(const Round& round) {
        if (round.operands.size() > 1 && !combines_on_arrival_) combine_slots(round.operands);
        if (!round.operands.empty()) value_ = out_;
    }

    const Plan& plan;

private:
    // Below this, a copy costs less than the detour through a sink.
    static constexpr Count shortest_for_sink = 256;

    [[gnu::always_inline]] void combine_slots(std::span<const int> operands) const {
        const auto value_of = [&](std::size_t i) { return operands[i] == rank_ ? value_ : slots_[i]; };
        const std::size_t last = operands.size() - 1;
        if (kernel_) {
            const void* right = value_of(last).data();
            for (std::size_t i = last; i-- > 0;) {
                void* result = (i == 0 ? out_ : slots_[last]).data();
                kernel_(value_of(i).data(), right, result, out_.count);
                right = result;
            }
            return;
        }
        const Buffer result = slots_[last];
        copy_unless_same(value_of(last), result);
        for (std::size_t i = last; i-- > 0;) op_.apply(value_of(i).address, result.address, out_.count, *out_.type);
        copy(result, out_);
    }

    int rank_;
    bool combines_on_arrival_;
    const Op& op_;
    Kernel kernel_;
    Buffer value_;
    Buffer out_;
    Scratch slots_;
    CombiningSink sink_;

public:
    Transfers transfers;  // last, so that it lets go of the slots and the sink first
};

Task allreduce_whole(Call& call, Buffer in, Buffer out, const Op& op) {
    WholeValues values(call, in, out, op);
    for (const Round& round : values.plan) {
        values.post(round);
        co_await values.transfers;
        values.finish(round);
    }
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
    if (dimensions.size() > 1)
        co_await allreduce_shares(call, butterfly, dimensions.subspan(1), own_share, own_share, op);
    // In place too, a rank's result arrives only after the operand that it replaces has left.
    for (int step = 1; step < radix; ++step) {
        const int digit = (own + step) % radix;
        transfers.receive(share(out, digit), ranks[digit]);
        transfers.send(own_share, ranks[digit]);
    }
    co_await transfers;
}

Task allreduce_divided(Call& call, Buffer whole_in, Buffer whole_out, const Op& op, Scope scope) {
    const Butterfly butterfly(Team(call.geometry(), scope), call.geometry().crowded() ? 8 : 2);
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
    co_await reduce_within(call, in, out, op, 0, Scope::local);
    if (call.geometry().seat().index == 0) co_await allreduce_divided(call, out, out, op, Scope::leaders);
    co_await spread(call, out, 0, Scope::local);
}

}  // namespace

Task barrier_within(Call& call) {
    Transfers transfers(call);
    for (const Round& round : call.geometry().plan(call.geometry().scope())) {
        post_signals(transfers, round, call.rank());
        co_await transfers;
    }
}

void run_barrier(Context& context, Form form) {
    Call call(context, {.kind = Kind::barrier, .form = form});
    Transfers transfers(call);
    for (const Round& round : call.geometry().plan(call.geometry().scope())) {
        post_signals(transfers, round, call.rank());
        transfers.wait();
    }
}

Task allreduce_within(Call& call, Buffer in, Buffer out, const Op& op) {
    if (travels_whole(out.bytes(), call.geometry()) || call.size() == 1) return allreduce_whole(call, in, out, op);
    if (call.geometry().scope(op.commutative()) == Scope::machines) return allreduce_by_machine(call, in, out, op);
    return allreduce_divided(call, in, out, op, Scope::flat);
}

void run_allreduce(const void* in, const Buffer& out, Op& op, Context& context, Form form) {
    Call call(context, {.kind = Kind::allreduce, .form = form, .op = code_of(op), .bytes = out.bytes()});
    const Buffer operand = Buffer::of(in, out.count, *out.type);
    const Ref<Datatype> type(out.type);  // another thread may free the handles meanwhile
    const Ref<Op> operation(op);
    if (!travels_whole(out.bytes(), call.geometry())) return allreduce_within(call, operand, out, op).run();
    WholeValues values(call, operand, out, op);
    for (const Round& round : values.plan) {
        values.post(round);
        values.transfers.wait();
        values.finish(round);
    }
}

}  // namespace tern::coll
