// The same range of bytes from the block of each rank, seen as one stream in the order of positions. So the data of a
// subtree or a machine is a run of the stream, whatever the order of the ranks.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>
#include <vector>

#include "coll/blocks.hpp"
#include "coll/geometry.hpp"

namespace tern::coll {

struct ByteRange {
    static constexpr ByteRange all() { return {0, std::numeric_limits<Count>::max()}; }

    Count size() const { return std::max(end - first, Count{0}); }
    ByteRange within(ByteRange other) const { return {std::max(first, other.first), std::min(end, other.end)}; }

    Count first;
    Count end;
};

class Bundle {
public:
    // The blocks must outlive the bundle.
    Bundle(const Geometry& geometry, const Blocks& blocks, ByteRange of_each = ByteRange::all());
    // A stream that is one buffer, and has no positions.
    Bundle(const Buffer& whole) : whole_(whole) {}

    // `position` may be the size of the group.
    Count offset_of(int position) const { return offsets_.empty() ? position * width_ : offsets_[position]; }
    ByteRange between(int first, int end) const { return {offset_of(first), offset_of(end)}; }

    // The stream's bytes, if they lie in memory as they are.
    std::optional<Buffer> in_place() const;

    void pack(Count offset, std::span<std::byte> to) const;
    void unpack(Count offset, std::span<const std::byte> from) const;

    // Calls `visit(block, offset in the block, bytes, bytes visited before)` for the blocks that make up a range.
    template <class Visit>
    void for_each_block(ByteRange range, Visit visit) const {
        if (range.size() == 0) return;
        if (whole_) return visit(*whole_, range.first, range.size(), Count{0});
        for (int position = position_at(range.first); offset_of(position) < range.end; ++position) {
            const ByteRange block = between(position, position + 1), piece = block.within(range);
            if (piece.size() > 0)
                visit((*blocks_)[geometry_->rank_at(position)], skipped_ + piece.first - block.first, piece.size(),
                      piece.first - range.first);
        }
    }

private:
    int position_at(Count offset) const;

    std::optional<Buffer> whole_;  // whose packed stream this is
    const Geometry* geometry_ = nullptr;
    const Blocks* blocks_ = nullptr;
    Count skipped_ = 0;           // of each block
    Count width_ = 0;             // of equal blocks
    std::vector<Count> offsets_;  // of unequal ones
};

// A range of a buffer of bytes.
inline Buffer part_of(const Buffer& bytes, ByteRange range) { return bytes.items(range.first, range.size()); }
inline Buffer as_items(const Buffer& bytes, Datatype& plain) {
    return {bytes.address, bytes.count / plain.size(), &plain};
}
inline std::span<std::byte> span_of(const Buffer& contiguous) {
    return {contiguous.data(), static_cast<std::size_t>(contiguous.bytes())};
}

}  // namespace tern::coll
