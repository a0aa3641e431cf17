#include "io/two_phase.hpp"

#include <algorithm>

#include "coll/collective.hpp"
#include "io/aggregator.hpp"
#include "io/plan.hpp"

namespace tern {
namespace {

// Pieces that are this big on average are not worth sending to another process.
constexpr Count large_piece_bytes = 128_KiB;

// What a process means to do. Each member is a Count, and the least of all processes' values is the one that holds.
struct Intent {
    static constexpr Count indifferent = std::numeric_limits<Count>::max();

    Offset begin = indifferent, negated_end = 0;
    Count ascends = true, has_large_pieces = true;
    Count aggregation = indifferent;
    Stripes stripes{indifferent, indifferent, indifferent, indifferent};
};

bool is_fragmented(const Transfer& transfer) {
    Cursor cursor(transfer.view.layout(), transfer.position);
    Count rest = transfer.data.bytes();
    for (Count runs = rest / large_piece_bytes + 1; runs > 0 && rest > 0; --runs) rest -= cursor.next(rest).size;
    return rest > 0;
}

Intent intent_of(const Transfer& transfer, const FileHints& hints, int rank) {
    const auto& [direction, view, position, data] = transfer;
    Intent intent;
    if (rank == 0) {
        const Aggregation wish = direction == Direction::read ? hints.aggregate_reads : hints.aggregate_writes;
        intent.aggregation = static_cast<Count>(wish);
        intent.stripes = hints.stripes();
    }
    if (data.bytes() == 0) return intent;
    intent.begin = view.offset_at(position);
    intent.negated_end = -(view.offset_at(position + data.bytes() - 1) + 1);
    intent.ascends = view.ascends(position, data.bytes());
    intent.has_large_pieces = !is_fragmented(transfer);
    return intent;
}

template <class Counts>
Task combine(Counts& counts, PredefinedOp op, Context& context) {
    const Buffer buffer = Buffer::of(&counts, sizeof counts / sizeof(Count), predefined(Predefined::count));
    return coll::allreduce(std::nullopt, buffer, predefined(op), context).task();
}

// Leaves `stripes` empty if aggregation is impossible or gains nothing.
Task agree_on_stripes(Context& context, Intent own, std::optional<Stripes>& stripes) {
    Intent all = own;
    co_await combine(all, PredefinedOp::min, context);
    const auto wish = static_cast<Aggregation>(all.aggregation);
    if (!all.ascends || all.begin == Intent::indifferent || wish == Aggregation::disable) co_return;

    if (wish == Aggregation::automatic) {
        if (all.has_large_pieces) co_return;
        // The ranges interleave if their lengths add up to more than the whole. In halves the sum cannot overflow.
        constexpr Count half = Count{1} << 32;
        const Count length = own.begin == Intent::indifferent ? 0 : -own.negated_end - own.begin;
        struct {
            Count high, low;
        } sum{length / half, length % half};
        co_await combine(sum, PredefinedOp::sum, context);
        if (__int128_t{sum.high} * half + sum.low <= -all.negated_end - all.begin) co_return;
    }
    stripes = all.stripes;
}

// A process posts all its own parts of a round before it serves others. So the earliest round that is unfinished
// anywhere can always go on.
Task run_rounds(Context& context, Transfer transfer, AccessPlan& plan, Aggregator& aggregator) {
    const Buffer& data = transfer.data;
    const Label label{Channel::collective, context.next_collective_tag()};
    for (Count round; (round = std::min(plan.own.next_round(), plan.served.next_round())) != Schedule::no_round;) {
        const std::vector<AggregatorPart> own = plan.own.take(round), served = plan.served.take(round);
        std::vector<std::vector<std::byte>> staged(own.size());  // only if the data is not contiguous in memory
        PartBatch own_batch(context, label), served_batch(context, label);
        for (std::size_t i = 0; i < own.size(); ++i) {
            const Count start = own[i].share.position - transfer.position;
            const Count bytes = own[i].share.end - own[i].share.position;
            if (!data.contiguous()) staged[i].resize(bytes);
            const Buffer buffer =
                data.contiguous() ? Buffer::of_bytes(data.data() + start, bytes) : bytes_of(staged[i]);
            if (transfer.direction == Direction::write) {
                data.pack(start, staged[i]);
                own_batch.send(buffer, own[i]);
            } else {
                own_batch.receive(buffer, own[i]);
            }
        }

        for (auto first = served.begin(); first != served.end();) {
            const int column = first->share.column;
            const auto end = std::find_if(first, served.end(),
                                          [column](const AggregatorPart& part) { return part.share.column != column; });
            try {
                co_await aggregator.serve(std::span(first, end), served_batch);
            } catch (const Error& error) {  // a task may not wait for its other transfers as it unwinds
                if (!is_failure(error.error_class())) throw;
                own_batch.fail_with(error);
            }
            first = end;
        }

        co_await own_batch;
        for (std::size_t i = 0; transfer.direction == Direction::read && i < own.size(); ++i)
            data.unpack(own[i].share.position - transfer.position, staged[i]);
    }
}

}  // namespace

Task transfer_in_two_phases(Context& context, SystemFile& file, FileHints hints, Transfer transfer, Outcome& outcome,
                            std::optional<Count>& moved) {
    std::optional<Stripes> stripes;
    co_await agree_on_stripes(context, intent_of(transfer, hints, context.rank()), stripes);
    if (!stripes) co_return;

    moved = transfer.data.bytes();
    if (transfer.direction == Direction::read && moved > 0) {
        Offset size = 0;
        outcome.attempt([&] { size = file.size(); });
        moved = transfer.view.position_at(size, transfer.position, transfer.position + *moved) - transfer.position;
    }
    AccessPlan plan(*stripes);
    co_await exchange_plan(context, *stripes, transfer.view, transfer.position, *moved, plan);
    Aggregator aggregator(file, transfer.direction, stripes->slice_size, outcome);
    co_await run_rounds(context, transfer, plan, aggregator);
}

}  // namespace tern
