// Long data within one machine, of which only the names of shared segments travel. A rank then passes over the data
// half as often as with messages, and no rank has to pass it on.
#pragma once

#include "coll/bundle.hpp"
#include "coll/call.hpp"
#include "coll/patterns.hpp"
#include "transport/shared_segment.hpp"

namespace tern::coll {

// `slice_bytes` is what one rank would put in a segment, and `shortest_on_big_machine` what pays there in this call.
bool suits_shared_segments(const Geometry& geometry, Scope scope, Count slice_bytes, Count shortest_on_big_machine);

// The part of a stream that a rank has, or wants.
struct Portion {
    int rank;
    ByteRange range;
};

// A rank's own portion, and where its bytes are.
struct Held {
    const Bundle& data;
    Count offset;  // in `data`, of the portion's first byte
};

// Gives all ranks of the machine what a few of them have. The names go down a tree from `top`.
class Sharing {
public:
    Sharing(Call& call, int top);

    // Copies what the other sources have of the range `wanted` to `to`, which begins with that range. `own` matters
    // only at a source.
    Task share(std::span<const Portion> sources, Held own, ByteRange wanted, const Bundle& to);
    Task finish();

private:
    Call& call_;
    const transport::SharedSegment::Use use_;
    int top_;
    Tree tree_;
    Count rounds_ = 0;
    std::vector<transport::SharedSegment::Name> names_[2];
    Transfers even_, odd_;
};

// Reduces a range of `in` over the ranks of the machine. Each reader gets its portion of the result, at `offset` in
// `out`; together they must want all of it.
struct SharedReduction {
    Task reduce(const Bundle& in, ByteRange range, std::span<const Portion> readers, Held out) const;

    Call& call;
    Kernel kernel;
    Count item_bytes;
    const transport::SharedSegment::Use use{call.context().shard().index()};
};

Task allgather_in_shared_segments(Call& call, Buffer own, const Blocks& all);

}  // namespace tern::coll
