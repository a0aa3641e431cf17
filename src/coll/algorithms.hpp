// The algorithms, for use inside this layer. Their reference arguments must outlive the task.
// Reductions work in place when `in` and `out` have the same address.
#pragma once

#include "coll/bundle.hpp"
#include "coll/call.hpp"
#include "coll/neighbours.hpp"

namespace tern::coll {

// Within the rank's own group.
Task barrier_within(Call& call);
Task bcast_within(Call& call, Buffer buffer, int root);
Task reduce_within(Call& call, Buffer in, Buffer out, const Op& op, int root, Scope scope = Scope::group);
Task allreduce_within(Call& call, Buffer in, Buffer out, const Op& op);
Task scan_within(Call& call, Buffer in, Buffer out, const Op& op);
Task allgather_within(Call& call, Buffer own, const Blocks& all);
Task exchange_with_neighbours(Call& call, const Blocks& out, const Blocks& in, const Neighbours& neighbours);

// A broadcast as a step of another algorithm, whose ranks all know the size.
Task spread(Call& call, Buffer buffer, int root, Scope scope = Scope::group);

// Between the two groups of an intercommunicator.
Task barrier_between(Call& call);
Task bcast_between(Call& call, Buffer buffer, int root);
Task reduce_between(Call& call, Buffer buffer, const Op& op, int root);
Task allreduce_between(Call& call, Buffer in, Buffer out, const Op& op);

// For either kind of context.
enum class Direction { to_root, from_root };
Task gather_or_scatter(Call& call, Buffer own, const Blocks& all, int root, Direction direction);
Task transpose(Call& call, const Blocks& out, const Blocks& in, bool in_place);
Task reduce_and_scatter(Call& call, Buffer in, Buffer out, std::span<const Count> counts, const Op& op);

// Moves blocks along a tree in the order of positions, which `layout` gives the sizes of. The root's `data` is their
// stream, whose part for the root itself is left alone. Another rank's has its block at `offset`.
Task relay(Call& call, Scope scope, int root, Direction direction, const Bundle& layout, const Bundle& data,
           Count offset);

// An alltoall of short blocks, in fewer messages than ranks.
bool suits_forwarding(const Geometry& geometry, Count block_bytes);
Task transpose_by_forwarding(Call& call, const Blocks& out, const Blocks& in);

// Sends each peer its block directly.
Task exchange_with_all(Call& call, const Blocks& out, const Blocks& in);

// Sparse exchanges are common, and a rank whose blocks are all empty may not even call.
inline bool needs_message(const Buffer& block) { return block.bytes() > 0; }

// How many peers a rank sends to before it waits. This bounds its requests.
inline constexpr int peers_at_once = 64;

// On a big machine, a broadcast of this size goes through shared segments.
inline constexpr Count shortest_shared_broadcast = 512;

// Up to here, talking to every rank directly beats a logarithmic pattern even for short messages.
inline constexpr int most_direct_peers = 32;

}  // namespace tern::coll
