// Copies bytes, without a call into libc for the few that fit beside a packet's header.
#pragma once

#include <cstddef>
#include <cstring>

namespace tern {

// Covers any size from Width to twice Width with two moves that may overlap.
template <std::size_t Width>
[[gnu::always_inline]] inline void copy_both_ends(std::byte* to, const std::byte* from, std::size_t size) {
    std::memcpy(to, from, Width);
    std::memcpy(to + size - Width, from + size - Width, Width);
}

// The pointers may be null if the size is zero.
[[gnu::always_inline]] inline void copy_bytes(std::byte* to, const std::byte* from, std::size_t size) {
    if (size - 8 <= 8) [[likely]] {
        copy_both_ends<8>(to, from, size);
    } else if (size < 8) {
        if (size >= 4) {
            copy_both_ends<4>(to, from, size);
        } else if (size > 0) {
            copy_both_ends<1>(to, from, size);
            to[size / 2] = from[size / 2];
        }
    } else if (size <= 32) {
        copy_both_ends<16>(to, from, size);
    } else {
        std::memcpy(to, from, size);
    }
}

}  // namespace tern
