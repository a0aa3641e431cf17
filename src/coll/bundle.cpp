#include "coll/bundle.hpp"

#include "gpu/anywhere.hpp"

namespace tern::coll {

Bundle::Bundle(const Geometry& geometry, const Blocks& blocks, ByteRange of_each)
    : geometry_(&geometry), blocks_(&blocks), skipped_(of_each.first) {
    const int size = geometry.size();
    if (blocks.uniform()) {
        width_ = of_each.within({0, blocks.first.bytes()}).size();
        if (geometry.is_consecutive() && width_ == blocks.first.bytes())
            whole_ = blocks.first.items(0, blocks.first.count * size);
        return;
    }
    offsets_.resize(size + 1);
    std::byte* const start = blocks[0].data();
    bool is_one_run = true;
    for (int position = 0; position < size; ++position) {
        const Buffer block = blocks[geometry.rank_at(position)];
        const Count bytes = of_each.within({0, block.bytes()}).size();
        offsets_[position + 1] = offsets_[position] + bytes;
        is_one_run &= bytes == block.bytes() &&
                      (bytes == 0 || (block.contiguous() && block.data() == displace(start, offsets_[position])));
    }
    if (is_one_run) whole_ = Buffer::of_bytes(start, offsets_.back());
}

std::optional<Buffer> Bundle::in_place() const {
    if (!whole_ || !whole_->contiguous()) return {};
    return Buffer::of_bytes(whole_->data(), whole_->bytes());
}

void Bundle::pack(Count offset, std::span<std::byte> to) const {
    for_each_block({offset, offset + std::ssize(to)}, [&](const Buffer& block, Count from, Count bytes, Count done) {
        gpu::pack_anywhere(block, from, to.subspan(done, bytes));
    });
}

void Bundle::unpack(Count offset, std::span<const std::byte> from) const {
    for_each_block({offset, offset + std::ssize(from)}, [&](const Buffer& block, Count to, Count bytes, Count done) {
        gpu::unpack_anywhere(block, to, from.subspan(done, bytes));
    });
}

int Bundle::position_at(Count offset) const {
    if (offsets_.empty()) return static_cast<int>(offset / width_);
    return static_cast<int>(std::ranges::upper_bound(offsets_, offset) - offsets_.begin()) - 1;
}

}  // namespace tern::coll
