// Atomic updates of a window's memory, by an origin that has mapped it or by its owner on another's behalf.
//
// Updates run under the target's latch, with the vector kernels. But a single aligned integer of 4 or 8 bytes, of which
// programs make counters and locks, is updated by one of the processor's atomics and no latch. An origin announces
// that before it first does so, and from then on all updates of such integers at that target use those atomics.
#pragma once

#include <cstring>

#include "datatype/op.hpp"
#include "rma/latch.hpp"

namespace tern {

// In shared memory, one for each target.
struct UpdateGuard {
    void announce_lock_free_words() {
        const Latched latched(latch);
        has_lock_free_words = true;
    }

    Latch latch;
    bool has_lock_free_words;
};

// Whole elements at `position` in the packed stream of some memory in a window.
struct Elements {
    Buffer memory;
    Count position;
    Count bytes;
    UpdateGuard& guard;
    bool alone;  // the origin holds an exclusive lock
};

// `operand` and `previous` are packed. The first is not read for MPI_NO_OP, and the second may be null.
void update_atomically(const Elements& elements, const Op& op, const std::byte* operand, std::byte* previous);

// For one element. Throws unless the type is one that may be compared.
void check_comparable(const Datatype& type);
void swap_if_equal(const Elements& element, const std::byte* desired, const std::byte* expected, std::byte* previous,
                   bool announced);

// The size of a predefined integer type that the processor's atomics serve, or else zero.
inline int word_size(const Datatype& type) {
    using enum Predefined;
    const Predefined which = type.predefined() ? type.element() : null;
    const bool is_integer =
        (which >= int_ && which <= count) || which == integer || which == integer4 || which == integer8;
    return is_integer && type.size() >= 4 ? static_cast<int>(type.size()) : 0;
}

inline bool is_aligned(const std::byte* address, int size) {
    return (reinterpret_cast<std::uintptr_t>(address) & (size - 1)) == 0;
}

template <class Word>
Word read_word(const std::byte* address) {
    Word word;
    std::memcpy(&word, address, sizeof word);
    return word;
}

template <class Word>
inline void update_word(std::byte* address, const Datatype& element, const Op& op, const std::byte* operand,
                        std::byte* previous) {
    const std::atomic_ref word(*reinterpret_cast<Word*>(address));
    Word old = 0;
    if (op.which() == PredefinedOp::sum) [[likely]] {
        old = word.fetch_add(read_word<Word>(operand));
    } else if (op.which() == PredefinedOp::no_op) {
        old = word.load();
    } else if (op.which() != PredefinedOp::replace) {
        const Kernel combine = op.kernel(element);
        Word next;
        old = word.load();
        do combine(operand, &old, &next, 1);
        while (next != old && !word.compare_exchange_weak(old, next));
    } else {
        old = word.exchange(read_word<Word>(operand));
    }
    if (previous) std::memcpy(previous, &old, sizeof old);
}

// After an announcement, the same as an update of one item, if that can use the processor's atomics.
inline bool try_update_word(std::byte* address, const Datatype& type, const Op& op, const std::byte* operand,
                            std::byte* previous) {
    const int size = word_size(type);
    if (size == 0 || !is_aligned(address, size)) return false;
    if (op.which() != PredefinedOp::sum && op.which() < PredefinedOp::replace && !op.kernel(type)) return false;
    size == 8 ? update_word<std::uint64_t>(address, type, op, operand, previous)
              : update_word<std::uint32_t>(address, type, op, operand, previous);
    return true;
}

}  // namespace tern
