// Atomic updates of a window's memory, by an origin that has mapped it or by its owner on another's behalf.
//
// The standard promises atomicity among accesses to one element with one type, so the element alone chooses the
// mechanism, and everyone chooses alike. Aligned integers of 4 and 8 bytes, of which programs make counters and locks,
// use the processor's atomics. All others are combined by the vector kernels, under the target's latch.
#pragma once

#include "datatype/op.hpp"
#include "rma/latch.hpp"

namespace tern {

// Whole elements at `position` in the packed stream of some memory in a window.
struct Elements {
    Buffer memory;
    Count position;
    Count bytes;
    Latch& latch;
    bool alone;  // the origin holds an exclusive lock
};

// `operand` and `previous` are packed. The first is not read for MPI_NO_OP, and the second may be null.
void update_atomically(const Elements& elements, const Op& op, const std::byte* operand, std::byte* previous);

// For one element. Throws unless the type is one that may be compared.
void check_comparable(const Datatype& type);
void swap_if_equal(const Elements& element, const std::byte* desired, const std::byte* expected, std::byte* previous);

// The same as an update of a single item at `address`, if that can use the processor's atomics.
bool try_update_word(std::byte* address, const Datatype& type, const Op& op, const std::byte* operand,
                     std::byte* previous);

}  // namespace tern
