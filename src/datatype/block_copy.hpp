// Copies many blocks of one size. The size is looked at once, so a small block costs a load and a store, or two.
#pragma once

#include <span>

#include "base/types.hpp"

namespace tern {

void copy_strided(std::byte* to, Aint to_stride, const std::byte* from, Aint from_stride, Count count, Count size);

// Between packed blocks and blocks at offsets from `base`.
void gather_blocks(std::byte* packed, const std::byte* base, std::span<const Aint> offsets, Count size);
void scatter_blocks(const std::byte* packed, std::byte* base, std::span<const Aint> offsets, Count size);

}  // namespace tern
