// A program's buffer: an address, a count and a committed datatype. Its data, read in the order of the type map, is
// its packed stream. A Buffer owns nothing: whoever keeps one beyond a call also keeps a Ref to its type.
#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace tern {

// Pointer arithmetic that is also defined for MPI_BOTTOM, which is the null pointer.
inline std::byte* displace(const void* address, Aint displacement) {
    return reinterpret_cast<std::byte*>(reinterpret_cast<std::uintptr_t>(address) + displacement);
}

// Throws the reason why `count` items of the type, or a null address for them, cannot be used.
[[noreturn, gnu::cold]] void reject_buffer(Count count, const Datatype& type);

struct Buffer {
    std::byte* address;
    Count count;
    Datatype* type;

    static Buffer of(const void* address, Count count, Datatype& type) { return {displace(address, 0), count, &type}; }
    static Buffer of_bytes(const void* address, Count bytes) {
        return of(address, bytes, predefined(Predefined::byte));
    }

    // For a program's arguments: checks the count, that the type is committed, and that a null address is MPI_BOTTOM.
    static Buffer checked(const void* address, Count count, Datatype& type) {
        constexpr Aint lowest_address = 4096;
        if (!type.usable_for(count)) [[unlikely]]
            reject_buffer(count, type);
        if (!address && count * type.size() > 0 && type.true_lower_bound() < lowest_address) [[unlikely]]
            reject_buffer(count, type);
        return of(address, count, type);
    }

    Count bytes() const { return count * type->size(); }
    bool contiguous() const { return type->contiguous_for(count); }
    // The first byte, if the buffer is contiguous.
    std::byte* data() const { return displace(address, type->true_lower_bound()); }

    Buffer items(Count first, Count how_many) const {
        return {displace(address, first * type->extent()), how_many, type};
    }

    // Copy any range of the packed stream. They keep no state and need no lock; seeking is O(depth + log blocks).
    void pack(Count offset, std::span<std::byte> to) const;
    void unpack(Count offset, std::span<const std::byte> from) const;

    // Of the first run of contiguous bytes, as a sign of how finely the data is scattered.
    Count first_block_size() const;
};

// Copies as many bytes as the shorter buffer has.
void copy(const Buffer& from, const Buffer& to);
// Copies `bytes` from one place in a packed stream to a place in another.
void copy(const Buffer& from, Count from_offset, const Buffer& to, Count to_offset, Count bytes);

}  // namespace tern
