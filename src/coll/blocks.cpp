#include "coll/blocks.hpp"

#include "base/error.hpp"

namespace tern::coll {
namespace {

void check_each_block(const Blocks& blocks) {
    for (int peer = 0; peer < std::ssize(blocks.counts); ++peer) {
        const Buffer block = blocks[peer];
        if (block.count == 0) continue;
        // No object lies in the first page: such a block is a null buffer plus a displacement.
        const bool null = reinterpret_cast<std::uintptr_t>(block.address) < 4_KiB;
        Buffer::checked(null ? nullptr : block.address, block.count, *block.type);
    }
}

}  // namespace

Blocks Blocks::checked(const void* address, Count count, Datatype& type, int peers) {
    const Buffer first = Buffer::checked(peers > 0 ? address : &peers, count, type);
    Count total = 0;
    if (__builtin_mul_overflow(count, peers, &total) || !type.usable_for(total))
        fail(ErrorClass::count, "{} blocks of {} items are more than memory can hold", peers, count);
    return Buffer::of(address, first.count, type);
}

Blocks Blocks::checked(const void* address, std::span<const Count> counts, std::span<const Aint> displacements,
                       Datatype& type) {
    Blocks blocks(Buffer::checked(address, 0, type));
    blocks.counts = counts;
    blocks.displacements = displacements;
    check_each_block(blocks);
    return blocks;
}

Blocks Blocks::checked(const void* address, std::span<const Count> counts, std::span<const Aint> displacements,
                       std::span<const Ref<Datatype>> types) {
    Blocks blocks(Buffer::of_bytes(address, 0));
    blocks.counts = counts;
    blocks.displacements = displacements;
    blocks.types = types;
    for (std::size_t peer = 0; peer < types.size(); ++peer)
        if (!types[peer] && counts[peer] > 0)
            fail(ErrorClass::type, "the datatype of block {} is MPI_DATATYPE_NULL", static_cast<int>(peer));
    check_each_block(blocks);
    return blocks;
}

}  // namespace tern::coll
