// MPI_Reduce, the two reduce-scatters and the two scans.
#include <numeric>

#include "coll/algorithms.hpp"
#include "coll/combine.hpp"
#include "coll/patterns.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// Shorter blocks do not pay for a message from every rank to every other.
constexpr Count shortest_directly_scattered_block = 4_KiB;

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

}  // namespace

// Segments flow up a tree. One that must keep the order of the ranks has rank 0 at its top, which serves the root.
Task reduce_within(Call& call, Buffer in, Buffer out, const Op& op, int root, Scope scope) {
    const int top = op.commutative() ? root : 0;
    const Pipeline pipeline(call.geometry(), scope, in.bytes());
    const Tree tree(call.geometry(), scope, top, pipeline.fanout);
    const bool at_top = tree.parent() == proc_null, ends_here = at_top && top == root;
    const bool stages_results = !ends_here && tree.children() > 0;
    const std::vector<int> operands = tree.family();
    const Segments segments(in.count, *in.type, pipeline.segment_bytes);
    const Scratch stages(segments.items_each(), *in.type, stages_results ? (segments.count() > 1 ? 2 : 1) : 0);
    Transfers transfers(call);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const Buffer own = segments.of(in, segment);
        Buffer result = own;
        if (ends_here) result = segments.of(out, segment);
        if (stages_results) result = stages[segment % 2].items(0, own.count);
        if (ends_here || stages_results) co_await combine(call, operands, own, result, op);
        co_await transfers;
        if (!ends_here) transfers.send(result, at_top ? root : tree.parent());
        if (top != root && call.rank() == root) transfers.receive(segments.of(out, segment), top);
    }
    co_await transfers;
}

Task reduce_and_scatter(Call& call, Buffer in, Buffer out, std::span<const Count> counts, const Op& op) {
    const ResultBlocks blocks{out.count, counts};
    if (call.context().is_inter() || in.bytes() < call.size() * shortest_directly_scattered_block)
        return scatter_by_allreduce(call, in, out, blocks.start_of(call.rank()), op);
    return scatter_directly(call, in, out, blocks, op);
}

// After the step over a distance, `partial` covers twice that many ranks, ending with this one.
Task scan_within(Call& call, Buffer in, Buffer whole_out, const Op& op) {
    const bool exclusive = call.signature().kind == Kind::exscan;
    const int rank = call.rank();
    const Segments segments(in.count, *in.type);
    const Scratch scratch(segments.items_each(), *in.type, exclusive ? 2 : 1);
    Transfers transfers(call);
    for (Count segment = 0; segment < segments.count(); ++segment) {
        const Buffer out = segments.of(whole_out, segment), incoming = scratch[0].items(0, out.count);
        const Buffer partial = exclusive ? scratch[1].items(0, out.count) : out;
        copy_unless_same(segments.of(in, segment), partial);
        for (Count distance = 1; distance < call.size(); distance *= 2) {
            if (rank + distance < call.size()) transfers.send(partial, rank + distance);
            if (rank >= distance) transfers.receive(incoming, rank - distance);
            co_await transfers;
            if (rank < distance) continue;
            if (!exclusive || rank + 2 * distance < call.size())
                op.apply(incoming.address, partial.address, out.count, *out.type);
            if (exclusive && distance == 1) copy(incoming, out);
            if (exclusive && distance > 1) op.apply(incoming.address, out.address, out.count, *out.type);
        }
    }
}

}  // namespace tern::coll
