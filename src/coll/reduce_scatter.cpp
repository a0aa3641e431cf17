// MPI_Reduce_scatter and MPI_Reduce_scatter_block.
#include <numeric>

#include "coll/algorithms.hpp"
#include "coll/columns.hpp"
#include "coll/combine.hpp"
#include "coll/scratch.hpp"
#include "coll/shared_segments.hpp"

namespace tern::coll {
namespace {

// Shorter blocks do not pay for a message from every rank to every other.
constexpr Count shortest_directly_scattered_block = 4_KiB;

// Across machines, the blocks of each must fill a segment of their own.
bool suits_scattering_by_machine(const Geometry& geometry, Count bytes) {
    if (const launch::Placement* placement = geometry.placement())
        return bytes / placement->machine_count() >= std::max(placement->most_ranks(), 16) * 4_KiB;
    return geometry.has_big_machines() && suits_shared_segments(geometry, Scope::group, bytes / geometry.size(), 512);
}

// The result of a reduce-scatter is cut into one block for each rank.
struct ResultBlocks {
    Count count_of(int rank) const { return counts.empty() ? each : counts[rank]; }
    Count start_of(int rank) const {
        return counts.empty() ? each * rank : std::accumulate(counts.begin(), counts.begin() + rank, Count{0});
    }

    Count each;
    std::span<const Count> counts;
};

// Every rank gets all of the result, a segment at a time, and keeps its own part.
Task scatter_by_allreduce(Call& call, Buffer in, Buffer out, Count own_start, const Op& op) {
    const Segments segments(in.count, *in.type);
    const Scratch scratch(segments.items_each(), *in.type);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const Buffer result = scratch[0].items(0, segments.items(segment));
        const auto allreduce = call.context().is_inter() ? allreduce_between : allreduce_within;
        co_await allreduce(call, segments.of(in, segment), result, op);
        const Count start = segments.start(segment), first = std::max(start, own_start);
        const Count count = std::min(start + result.count, own_start + out.count) - first;
        if (count > 0) copy(result.items(first - start, count), out.items(first - own_start, count));
    }
}

void move_down(const Buffer& from, const Buffer& to) {
    const Scratch stage(std::min(from.bytes(), longest_segment));
    for (Count offset = 0; offset < from.bytes(); offset += longest_segment) {
        const Count bytes = std::min(longest_segment, from.bytes() - offset);
        copy(from, offset, stage[0], 0, bytes);
        copy(stage[0], 0, to, offset, bytes);
    }
}

// Every rank sends every other its block.
Task scatter_directly(Call& call, Buffer in, Buffer out, ResultBlocks blocks, const Op& op) {
    const int rank = call.rank(), size = call.size();
    std::vector<int> operands(size);
    std::vector<Buffer> parts(size);
    Count longest = 0, start = 0;
    for (int peer = 0; peer < size; ++peer) {
        operands[peer] = op.commutative() ? (rank + peer) % size : peer;
        parts[peer] = in.items(start, blocks.count_of(peer));
        start += parts[peer].count;
        longest = std::max(longest, parts[peer].count);
    }
    // In place, the front of the buffer is still being sent.
    const Buffer result = in.address == out.address ? parts[rank] : out;
    const Segments segments(longest, *in.type);
    Transfers transfers(call);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        for (int step = 1; step < size; ++step) {
            const int peer = (rank + size - step) % size;
            if (const Buffer part = segments.of(parts[peer], segment); part.count > 0) transfers.send(part, peer);
        }
        if (const Buffer own = segments.of(parts[rank], segment); own.count > 0)
            co_await combine(call, operands, own, segments.of(result, segment), op);
        co_await transfers;
    }
    if (result.address != out.address) move_down(result, out);
}

// Long data with a kernel, for many ranks.
Task scatter_by_machine(Call& call, Buffer in, Buffer out, ResultBlocks counts, Kernel kernel) {
    std::vector<Aint> starts(counts.counts.size());
    std::exclusive_scan(counts.counts.begin(), counts.counts.end(), starts.begin(), Aint{0});
    Blocks blocks(in.items(0, counts.each));
    blocks.counts = counts.counts;
    blocks.displacements = starts;
    const Buffer result = in.address == out.address ? blocks[call.rank()] : out;  // the front is still to be read
    if (call.geometry().placement()) {
        co_await reduce_scatter_in_columns(call, blocks, result, kernel);
    } else {
        const Bundle operand(call.geometry(), blocks), own(result);
        std::vector<Portion> readers(call.size());
        for (int rank = 0; rank < call.size(); ++rank) readers[rank] = {rank, operand.between(rank, rank + 1)};
        const SharedReduction reduction{call, kernel, in.type->size()};
        co_await reduction.reduce(operand, {0, in.bytes()}, readers, {own, 0});
    }
    if (result.address != out.address) move_down(result, out);
}

}  // namespace

Task reduce_and_scatter(Call& call, Buffer in, Buffer out, std::span<const Count> counts, const Op& op) {
    const Geometry& geometry = call.geometry();
    const ResultBlocks blocks{out.count, counts};
    const Count own_start = blocks.start_of(call.rank());
    if (call.context().is_inter()) return scatter_by_allreduce(call, in, out, own_start, op);
    if (const Kernel kernel = op.kernel(*in.type)) {
        if (suits_scattering_by_machine(geometry, in.bytes())) return scatter_by_machine(call, in, out, blocks, kernel);
        if (suits_columns(geometry, in.bytes()))
            return allreduce_in_columns(call, in, out, own_start * in.type->size(), kernel);
    }
    const bool has_few_peers = geometry.shares_memory() || (!geometry.placement() && call.size() <= peers_at_once);
    if (has_few_peers && in.bytes() >= call.size() * shortest_directly_scattered_block)
        return scatter_directly(call, in, out, blocks, op);
    return scatter_by_allreduce(call, in, out, own_start, op);
}

}  // namespace tern::coll
