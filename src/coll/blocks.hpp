// A buffer that holds one block for each peer of a collective. It owns nothing, its arrays included.
#pragma once

#include <span>

#include "datatype/buffer.hpp"

namespace tern::coll {

struct Blocks {
    Blocks() = default;

    // `first` and the blocks of its size that follow it.
    Blocks(const Buffer& first) : first(first), stride(first.count) {}

    // The same block for every peer.
    static Blocks repeating(const Buffer& block) {
        Blocks blocks(block);
        blocks.stride = 0;
        return blocks;
    }

    // These three check a program's arguments. Displacements count items if there is one type, and bytes otherwise.
    // An empty block needs no type.
    static Blocks checked(const void* address, Count count, Datatype& type, int peers);
    static Blocks checked(const void* address, std::span<const Count> counts, std::span<const Aint> displacements,
                          Datatype& type);
    static Blocks checked(const void* address, std::span<const Count> counts, std::span<const Aint> displacements,
                          std::span<const Ref<Datatype>> types);

    bool uniform() const { return counts.empty(); }

    Buffer operator[](int peer) const {
        if (uniform()) return first.items(peer * stride, first.count);
        if (types.empty()) return first.items(displacements[peer], counts[peer]);
        return {displace(first.address, displacements[peer]), counts[peer],
                types[peer] ? types[peer].get() : first.type};
    }

    Buffer first{};  // with counts, only its address and type matter
    Count stride = 0;
    std::span<const Count> counts;
    std::span<const Aint> displacements;
    std::span<const Ref<Datatype>> types;
};

}  // namespace tern::coll
