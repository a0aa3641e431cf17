// The all-to-all exchanges, and those between neighbours.
#include "coll/algorithms.hpp"
#include "coll/scratch.hpp"

namespace tern::coll {
namespace {

// Pairs of ranks swap their blocks, segment by segment. All go through the steps in one order, so each may wait
// whenever its own scratch memory is full.
Task transpose_in_place(Call& call, const Blocks& blocks) {
    const int rank = call.rank(), size = call.size();
    constexpr Count segment_bytes = longest_segment / 2;
    Count total = 0;
    for (int peer = 0; peer < size; ++peer) total += blocks[peer].bytes();
    const Scratch scratch(std::min(total, longest_segment), 2);
    const Buffer leaving = scratch[0], arriving = scratch[1];
    struct Piece {
        Buffer block;
        Count offset;
        Buffer staged;
    };
    std::vector<Piece> to_unpack;
    Transfers transfers(call);
    Count used = 0;
    int posted = 0;
    const auto flush = [&]() -> Task {
        co_await transfers;
        for (const Piece& piece : to_unpack)
            gpu::copy_anywhere(piece.staged, 0, piece.block, piece.offset, piece.staged.count);
        to_unpack.clear();
        used = posted = 0;
    };
    for (int step = 0; step < size; ++step) {
        const int peer = (step + size - rank) % size;
        const Buffer block = blocks[peer];
        if (peer == rank || !needs_message(block)) continue;
        const Segments segments(block.bytes(), *leaving.type, segment_bytes);
        for (Count segment = 0; segment < segments.count(); ++segment, ++posted) {
            const Count offset = segments.start(segment), bytes = segments.items(segment);
            if (used + bytes > leaving.count || posted == peers_at_once) co_await flush();
            gpu::copy_anywhere(block, offset, leaving, used, bytes);
            if (block.contiguous()) {
                transfers.receive(Buffer::of_bytes(displace(block.data(), offset), bytes), peer);
            } else {
                to_unpack.push_back({block, offset, arriving.items(used, bytes)});
                transfers.receive(to_unpack.back().staged, peer);
            }
            transfers.send(leaving.items(used, bytes), peer);
            used += bytes;
        }
    }
    co_await flush();
}

}  // namespace

// In each step every rank sends to the one that is `step` further on, so no receiver is swamped.
Task exchange_with_all(Call& call, const Blocks& out, const Blocks& in) {
    const Context& context = call.context();
    const int rank = call.rank(), peers = context.remote_size(), steps = std::max(call.size(), peers);
    Transfers transfers(call, Reach::remote_group);
    for (int first = 0; first < steps; first += peers_at_once) {
        const int begin = first == 0 && !context.is_inter() ? 1 : first, end = std::min(first + peers_at_once, steps);
        for (int step = begin; step < end; ++step) {
            const int source = rank - step + (rank < step ? steps : 0);
            if (source < peers && needs_message(in[source])) transfers.receive(in[source], source);
        }
        for (int step = begin; step < end; ++step) {
            const int target = rank + step - (rank + step >= steps ? steps : 0);
            if (target < peers && needs_message(out[target])) transfers.send(out[target], target);
        }
        if (begin != first) transfers.copy_own(out[rank], in[rank]);
        co_await transfers;
    }
}

Task transpose(Call& call, const Blocks& out, const Blocks& in, bool in_place) {
    if (call.signature().kind == Kind::alltoall && !call.context().is_inter() &&
        suits_forwarding(call.geometry(), in.first.bytes()))
        return transpose_by_forwarding(call, out, in);
    return in_place ? transpose_in_place(call, in) : exchange_with_all(call, out, in);
}

// Messages between the same two ranks match in order. In a periodic dimension of one or two ranks both neighbours are
// the same, and what is sent downwards must arrive from above: so there the receives of each dimension change places.
// Empty blocks travel too, since programs pass receive counts that are only bounds.
Task exchange_with_neighbours(Call& call, const Blocks& out, const Blocks& in, const Neighbours& neighbours) {
    Transfers transfers(call);
    for (int i = 0; i < std::ssize(neighbours.sources); ++i) {
        const int index = neighbours.cartesian ? i ^ 1 : i;
        transfers.receive(in[index], neighbours.sources[index]);
    }
    for (int i = 0; i < std::ssize(neighbours.destinations); ++i) transfers.send(out[i], neighbours.destinations[i]);
    co_await transfers;
}

}  // namespace tern::coll
