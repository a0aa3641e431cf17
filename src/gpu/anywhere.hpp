// The copies of datatype/buffer.hpp for a program's buffer, which may be on a device. Without a driver they add a load
// and a branch.
#pragma once

#include "gpu/memory.hpp"

namespace tern::gpu {

inline void copy_anywhere(const Buffer& from, const Buffer& to) {
    may_have_driver() ? gpu::copy(from, to) : tern::copy(from, to);
}

inline void copy_anywhere(const Buffer& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes) {
    if (may_have_driver()) return gpu::copy(from, from_offset, to, to_offset, bytes);
    tern::copy(from, from_offset, to, to_offset, bytes);
}

inline void pack_anywhere(const Buffer& from, Count offset, std::span<std::byte> to) {
    const Count bytes = std::ssize(to);
    may_have_driver() ? gpu::copy(from, offset, Buffer::of_bytes(to.data(), bytes), 0, bytes) : from.pack(offset, to);
}

inline void unpack_anywhere(const Buffer& to, Count offset, std::span<const std::byte> from) {
    const Count bytes = std::ssize(from);
    if (may_have_driver()) return gpu::copy(Buffer::of_bytes(from.data(), bytes), 0, to, offset, bytes);
    to.unpack(offset, from);
}

}  // namespace tern::gpu
