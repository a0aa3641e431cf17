// Puts, gets and accumulates. An access to mapped memory is complete at the origin when its call returns.
// The usual one, of equal contiguous buffers in an open epoch, is checked and done inline.
#pragma once

#include "base/copy.hpp"
#include "rma/atomics.hpp"
#include "rma/window.hpp"

namespace tern {

// The target's side of an access, as the program gives it.
struct Location {
    int rank;  // may be proc_null
    Aint displacement;
    Count count;
    Datatype* type;
};

void put_slowly(Window& window, const Buffer& origin, const Location& to);
void get_slowly(Window& window, const Buffer& origin, const Location& from);

// `operand` is not used by MPI_NO_OP. Without a `result` this is MPI_Accumulate.
void accumulate(Window& window, const Buffer& operand, const Buffer* result, const Location& at, const Op& op);
void fetch_and_op_slowly(Window& window, const std::byte* operand, std::byte* result, const Location& at, const Op& op);
void compare_and_swap(Window& window, const std::byte* desired, const std::byte* expected, std::byte* result,
                      const Location& at);

// For the request forms: completes when the accesses to the rank so far are complete at the origin.
Request& completion_of_accesses(Window& window, int rank);

// The first byte of contiguous data, if it is mapped and may be accessed now. Otherwise null.
[[gnu::always_inline]] inline std::byte* open_address(const Window& window, const Location& at, Count bytes) {
    if (at.rank == proc_null) return nullptr;
    const Target& target = window.targets[at.rank];
    Aint offset = 0;
    if (!(target.open | window.all_open()) || __builtin_mul_overflow(at.displacement, target.unit, &offset) ||
        __builtin_add_overflow(offset, at.type->true_lower_bound(), &offset) || offset < 0 ||
        bytes > target.mapped_size - offset) [[unlikely]]
        return nullptr;
    return target.base + offset;
}

[[gnu::always_inline]] inline std::byte* open_address(const Window& window, const Location& at, const Buffer& origin) {
    const bool alike = origin.type == at.type && origin.count == at.count && origin.contiguous();
    return alike ? open_address(window, at, origin.bytes()) : nullptr;
}

// The slow paths get copies, so that the fast ones can keep the arguments in registers.
[[gnu::always_inline]] inline void put(Window& window, const Buffer& origin, const Location& to) {
    std::byte* address = open_address(window, to, origin);
    if (!address) [[unlikely]]
        return put_slowly(window, Buffer(origin), Location(to));
    copy_bytes(address, origin.data(), origin.bytes());
}

[[gnu::always_inline]] inline void get(Window& window, const Buffer& origin, const Location& from) {
    const std::byte* address = open_address(window, from, origin);
    if (!address) [[unlikely]]
        return get_slowly(window, Buffer(origin), Location(from));
    copy_bytes(origin.data(), address, origin.bytes());
}

[[gnu::always_inline]] inline void fetch_and_op(Window& window, const std::byte* operand, std::byte* result,
                                                const Location& at, const Op& op) {
    std::byte* address =
        operand && result && at.type->predefined() ? open_address(window, at, at.type->size()) : nullptr;
    if (!address || !try_update_word(address, *at.type, op, operand, result)) [[unlikely]]
        fetch_and_op_slowly(window, operand, result, Location(at), op);
}

}  // namespace tern
