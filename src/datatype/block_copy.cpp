#include "datatype/block_copy.hpp"

#include <cstring>
#include <type_traits>

#include "base/copy.hpp"

namespace tern {
namespace {

template <Count Size>
struct ExactCopy {
    static constexpr Count size = Size;
    void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, Size); }
};

// For sizes from Width to twice that: two moves that overlap, and touch nothing outside the block.
template <Count Width>
struct OverlappingCopy {
    Count size;
    void operator()(std::byte* to, const std::byte* from) const { copy_both_ends<Width>(to, from, size); }
};

struct LongCopy {
    Count size;
    void operator()(std::byte* to, const std::byte* from) const { std::memcpy(to, from, size); }
};

// Copies most of the blocks four at a time, and tells how many. Measured on 8-byte blocks, loading four before storing
// any takes a quarter less time than a plain loop. Prefetching gained nothing.
template <Count Size>
Count copy_batches(ExactCopy<Size> copy_block, std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride,
                   Count count) {
    constexpr Count batch = 4;
    Count done = 0;
    for (; done + batch <= count; done += batch) {
        std::byte held[batch][Size];
#pragma GCC unroll 4
        for (Count i = 0; i < batch; ++i) copy_block(held[i], from + (done + i) * from_stride);
#pragma GCC unroll 4
        for (Count i = 0; i < batch; ++i) copy_block(to + (done + i) * to_stride, held[i]);
    }
    return done;
}

template <class Blocks>
void with_copy_for(Count size, Blocks copy_blocks) {
    if (size == 8) return copy_blocks(ExactCopy<8>{});
    if (size == 4) return copy_blocks(ExactCopy<4>{});
    if (size == 16) return copy_blocks(ExactCopy<16>{});
    if (size == 1) return copy_blocks(ExactCopy<1>{});
    if (size < 4) return copy_blocks(OverlappingCopy<2>{size});
    if (size < 8) return copy_blocks(OverlappingCopy<4>{size});
    if (size < 16) return copy_blocks(OverlappingCopy<8>{size});
    if (size <= 32) return copy_blocks(OverlappingCopy<16>{size});
    if (size <= 64) return copy_blocks(OverlappingCopy<32>{size});
    if (size <= 128) return copy_blocks(OverlappingCopy<64>{size});
    copy_blocks(LongCopy{size});
}

}  // namespace

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride, Count count, Count size) {
    with_copy_for(size, [=](auto copy_block) {
        Count i = 0;
        if constexpr (std::is_empty_v<decltype(copy_block)>) {
            i = copy_batches(copy_block, to, to_stride, from, from_stride, count);
        }
        for (; i < count; ++i) copy_block(to + i * to_stride, from + i * from_stride);
    });
}

void gather_blocks(std::byte* packed, const std::byte* base, std::span<const Aint> offsets, Count size) {
    const Count count = std::ssize(offsets);
    with_copy_for(size, [=](auto copy_block) {
#pragma GCC unroll 2
        for (Count i = 0; i < count; ++i) copy_block(packed + i * copy_block.size, base + offsets[i]);
    });
}

void scatter_blocks(const std::byte* packed, std::byte* base, std::span<const Aint> offsets, Count size) {
    const Count count = std::ssize(offsets);
    with_copy_for(size, [=](auto copy_block) {
#pragma GCC unroll 2
        for (Count i = 0; i < count; ++i) copy_block(base + offsets[i], packed + i * copy_block.size);
    });
}

}  // namespace tern
