// Puts, gets and accumulates. An access to mapped memory is complete at the origin when its call returns.
// The usual one, of equal contiguous buffers in an open epoch, is checked and done inline.
#pragma once

#include "base/copy.hpp"
#include "gpu/presence.hpp"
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

enum class AccessKind { put, get, accumulate };

class AccessObserver {
public:
    virtual void accessing(const Window& window, AccessKind access, int target, Count bytes) = 0;

protected:
    ~AccessObserver() = default;
};

constinit inline AccessObserver* access_observer = nullptr;

inline void announce_access(const Window& window, AccessKind access, const Location& at) {
    if (access_observer && at.rank != proc_null) [[unlikely]]
        access_observer->accessing(window, access, at.rank, at.count * at.type->size());
}

void put_slowly(Window& window, const Buffer& origin, const Location& to);
void get_slowly(Window& window, const Buffer& origin, const Location& from);

// `operand` is not used by MPI_NO_OP. Without a `result` this is MPI_Accumulate.
void accumulate_slowly(Window& window, const Buffer& operand, const Buffer* result, const Location& at, const Op& op);
void fetch_and_op_slowly(Window& window, const std::byte* operand, std::byte* result, const Location& at, const Op& op);
void compare_and_swap(Window& window, const std::byte* desired, const std::byte* expected, std::byte* result,
                      const Location& at);

// For the request forms: completes when the accesses to the rank so far are complete at the origin.
Request& completion_of_accesses(Window& window, int rank);

// The target, if contiguous data that starts at its type's origin is mapped there and may be accessed now.
// Only the slow paths ask whether an origin is on a GPU.
inline const Target* find_open_address(const Window& window, const Location& at, Count bytes, std::byte*& address) {
    const Target* target = window.targets.find(at.rank);
    if (!target || access_observer || gpu::may_have_driver()) [[unlikely]]
        return nullptr;
    std::uint64_t offset = 0;
    std::uint64_t end = 0;
    if (!(window.all_open() || target->open) || at.type->true_lower_bound() != 0 ||
        __builtin_mul_overflow(static_cast<std::uint64_t>(at.displacement),
                               static_cast<std::uint64_t>(target->bounds.unit), &offset) ||
        __builtin_add_overflow(offset, static_cast<std::uint64_t>(bytes), &end) ||
        end > static_cast<std::uint64_t>(target->mapped_size)) [[unlikely]]
        return nullptr;
    address = target->base + offset;
    return target;
}

inline const Target* find_open_address(const Window& window, const Location& at, const Buffer& origin,
                                       std::byte*& address) {
    if (origin.type != at.type || origin.count != at.count || !origin.contiguous()) [[unlikely]]
        return nullptr;
    return find_open_address(window, at, origin.bytes(), address);
}

inline bool takes_lock_free_words(const Target* target) { return target && target->announced; }

// The slow paths get copies, so that the fast ones can keep the arguments in registers.
inline void put(Window& window, const Buffer& origin, const Location& to) {
    std::byte* address = nullptr;
    if (!find_open_address(window, to, origin, address)) [[unlikely]]
        return put_slowly(window, Buffer(origin), Location(to));
    copy_bytes(address, origin.address, origin.bytes());
    window.has_stored = true;
}

inline void get(Window& window, const Buffer& origin, const Location& from) {
    std::byte* address = nullptr;
    if (!find_open_address(window, from, origin, address)) [[unlikely]]
        return get_slowly(window, Buffer(origin), Location(from));
    copy_bytes(origin.address, address, origin.bytes());
}

inline void accumulate(Window& window, const Buffer& operand, const Location& at, const Op& op) {
    std::byte* address = nullptr;
    if (at.count != 1 || op.which() == PredefinedOp::no_op ||
        !takes_lock_free_words(find_open_address(window, at, operand, address)) ||
        !try_update_word(address, *at.type, op, operand.address, nullptr))
        accumulate_slowly(window, Buffer(operand), nullptr, Location(at), op);
}

inline void fetch_and_op(Window& window, const std::byte* operand, std::byte* result, const Location& at,
                         const Op& op) {
    std::byte* address = nullptr;
    if (!operand || !result || !takes_lock_free_words(find_open_address(window, at, at.type->size(), address)) ||
        !try_update_word(address, *at.type, op, operand, result)) [[unlikely]]
        fetch_and_op_slowly(window, operand, result, Location(at), op);
}

}  // namespace tern
