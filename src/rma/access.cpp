#include "rma/access.hpp"

#include <algorithm>

#include "base/breach.hpp"
#include "gpu/anywhere.hpp"
#include "rma/coverage.hpp"
#include "rma/inspector.hpp"

namespace tern {
namespace {

// Staged data stays in the first-level cache, and others wait a microsecond at most for the target's latch.
constexpr Count accumulate_piece = 8_KiB;

Count bytes_at(const Location& at) {
    if (!at.type->usable_for(at.count)) reject_buffer(at.count, *at.type);
    return at.count * at.type->size();
}

void require_fit(Count bytes, const char* from, Count room, const char* to) {
    if (bytes > room) fail(ErrorClass::truncate, "the {} has {} bytes, but the {} holds {}", from, bytes, to, room);
}

bool is_covered_by_holds(const Target& target, const Extent& extent, LockType least) {
    return is_covered(extent, [&](Aint byte) {
        const Hold& first = target.holds[0];
        if (first.granted && first.claim.type >= least && first.claim.begin <= byte && byte < first.claim.end)
            return first.claim.end;
        return target.later_holds ? target.later_holds->end_of_cover(byte, least) : byte;
    });
}

void open_epoch(Window& window, Target& target) {
    const int rank = target.rank;
    if (window.epoch() == Epoch::after_fence) {
        window.set_epoch(Epoch::fence);
    } else if (target.post) {
        const WindowWait waiting(window, rank);
        wait_for(*target.post);
        target.open = true;
    } else if (target.holds.empty()) {
        // With a lock on another rank, a direct access is tolerated. No unlock would complete an order.
        constexpr const char* text = "no epoch is open for rank {}; it needs a fence, MPI_Win_start or a lock";
        if (window.epoch() != Epoch::locks || !window.reaches(target)) fail(ErrorClass::rma_sync, text, rank);
        tolerate_breach(ErrorClass::rma_sync, text, rank);
    }
}

// Throws unless the access is allowed now. Empty if there is nothing to do.
std::optional<Extent> admit(Window& window, Target& target, const Location& at) {
    window.require_intact();
    if (!target.open && !window.all_open()) open_epoch(window, target);
    if (at.count * at.type->size() == 0) return {};

    const Bounds& bounds = window.bounds_of(target);
    Extent extent{0, at.count, at.type};
    if (__builtin_mul_overflow(at.displacement, bounds.unit, &extent.offset)) {
        fail(ErrorClass::rma_range, "the displacement {} lies far outside the {} bytes of rank {}'s window",
             at.displacement, bounds.size, at.rank);
    }
    window.check_bounds(target, extent);
    if (!target.open && !target.holds.empty() && !is_covered_by_holds(target, extent, LockType::shared)) {
        fail(ErrorClass::rma_sync, "the {} bytes at displacement {} of rank {} are not all in ranges that are locked",
             at.count * at.type->size(), at.displacement, at.rank);
    }
    if (window.epoch() == Epoch::lock_all && window.all_in_tables && !target.on_this_machine() && !target.used_for_all)
        lock_at_first_access(window, target);
    window.require_intact();  // after the waits
    return extent;
}

// The call that completes the access reports a death. Call this in a catch block.
[[gnu::cold]] void defer_failure(const Error& error) {
    if (!is_failure(error.error_class())) throw;
}

Buffer memory_of(const Target& target, const Extent& extent) {
    return Buffer::of(displace(target.base, extent.offset), extent.count, *extent.type);
}

// Programs mix such types as MPI_LONG and MPI_INT64_T, and any types where whole elements are only copied.
void require_same_elements(const Buffer& buffer, const char* role, const Datatype& target_type, const Op& op) {
    const Predefined own = buffer.type->element();
    const Predefined target = target_type.element();
    if (own == target || buffer.bytes() == 0 || target_type.size() == 0) return;
    const PredefinedFacts& facts = facts_of(own);
    if (facts.size > 0 && facts.size == facts_of(target).size && facts.number == facts_of(target).number) return;
    const bool copies = op.which() == PredefinedOp::replace || op.which() == PredefinedOp::no_op;
    const std::string text =
        fmt::format("the {} is {}, but the target is {}", role, buffer.type->description(), target_type.description());
    if (!copies || buffer.bytes() % predefined(target).size() != 0) fail(ErrorClass::type, "{}", text);
    tolerate_breach(ErrorClass::type, "{}", text);
}

void accumulate_directly(Elements piece, const Op& op, const Buffer* operand, const Buffer* result) {
    alignas(cache_line) std::byte operand_stage[accumulate_piece];
    alignas(cache_line) std::byte result_stage[accumulate_piece];
    const Count bytes = piece.bytes;
    const Count element_size = predefined(piece.memory.type->element()).size();
    const Count most = bytes <= accumulate_piece ? bytes : accumulate_piece / element_size * element_size;
    for (; piece.position < bytes; piece.position += most) {
        piece.bytes = std::min(most, bytes - piece.position);
        const std::byte* packed = operand ? operand_stage : nullptr;
        // A result may be fetched over its own operand.
        if (operand && operand->contiguous() && !(result && result->address == operand->address)) {
            packed = operand->data() + piece.position;
        } else if (operand) {
            operand->pack(piece.position, std::span(operand_stage, piece.bytes));
        }
        if (!result || result->contiguous()) {
            update_atomically(piece, op, packed, result ? result->data() + piece.position : nullptr);
        } else {
            update_atomically(piece, op, packed, result_stage);
            result->unpack(piece.position, std::span(result_stage, piece.bytes));
        }
    }
}

[[gnu::noinline]] void accumulate_through_host(const Elements& elements, const Op& op, const Buffer* operand,
                                               const Buffer* result) {
    const gpu::HostCopy in(operand ? *operand : no_data()), out(result ? *result : no_data());
    in.fetch();
    accumulate_directly(elements, op, operand ? &in.buffer() : nullptr, result ? &out.buffer() : nullptr);
    out.store(elements.bytes);
}

// For a direct update. A single word paves the way for the inline path.
UpdateGuard& guard_for(Window& window, Target& target, const Extent& extent) {
    UpdateGuard& guard = window.locks_of(target).control().updates;
    const bool is_single_word = extent.count == 1 && word_size(*extent.type) != 0;
    if (is_single_word && !std::exchange(target.announced, true)) guard.announce_lock_free_words();
    return guard;
}

void accumulate_admitted(Window& window, Target& target, const Extent& extent, Count bytes, const Op& op,
                         const Buffer* operand, const Buffer* result) {
    const bool alone = !target.holds.empty() && is_covered_by_holds(target, extent, LockType::exclusive);
    if (window.reaches(target)) {
        UpdateGuard& guard = guard_for(window, target, extent);
        window.has_stored = true;
        const Elements elements{memory_of(target, extent), 0, bytes, guard, alone};
        if (gpu::may_have_driver()) return accumulate_through_host(elements, op, operand, result);
        return accumulate_directly(elements, op, operand, result);
    }
    window.client_to(target).accumulate(operand, result, extent, bytes, op, alone);
}

}  // namespace

void put_slowly(Window& window, const Buffer& origin, const Location& to) try {
    const Count room = bytes_at(to);
    if (to.rank == proc_null) return;
    require_fit(origin.bytes(), "origin", room, "target");
    const Ref<Datatype> kept[] = {origin.type, to.type};
    Target& target = window.targets[to.rank];
    const std::optional<Extent> extent = admit(window, target, to);
    announce_access(window, AccessKind::put, to);
    if (!extent || origin.bytes() == 0) return;
    if (window.reaches(target)) {
        window.has_stored = true;
        gpu::copy_anywhere(origin, memory_of(target, *extent));
    } else {
        window.client_to(target).put(origin, *extent);
    }
    if (window_inspector) window_inspector->accessed(window, {WindowAccess::Kind::put, target, *extent, origin});
} catch (const Error& error) {
    defer_failure(error);
}

void get_slowly(Window& window, const Buffer& origin, const Location& from) try {
    const Count bytes = bytes_at(from);
    if (from.rank == proc_null) return;
    require_fit(bytes, "target", origin.bytes(), "origin");
    const Ref<Datatype> kept[] = {origin.type, from.type};
    Target& target = window.targets[from.rank];
    const std::optional<Extent> extent = admit(window, target, from);
    announce_access(window, AccessKind::get, from);
    if (!extent) return;
    window.reaches(target) ? gpu::copy_anywhere(memory_of(target, *extent), origin)
                           : window.client_to(target).get(origin, *extent);
    if (window_inspector) window_inspector->accessed(window, {WindowAccess::Kind::get, target, *extent, {}, origin});
} catch (const Error& error) {
    defer_failure(error);
}

void accumulate_slowly(Window& window, const Buffer& operand, const Buffer* result, const Location& at,
                       const Op& op) try {
    const Count room = bytes_at(at);
    const bool only_reads = op.which() == PredefinedOp::no_op;
    if (only_reads && !result) fail(ErrorClass::op, "MPI_NO_OP is only for calls that fetch");
    if (at.count > 0) op.check_accumulate(*at.type);  // any operation suits no elements
    if (at.rank == proc_null) return;
    if (!only_reads) {
        require_same_elements(operand, "origin", *at.type, op);
        require_fit(operand.bytes(), "origin", room, "target");
    }
    if (result) {
        require_same_elements(*result, "result", *at.type, op);
        require_fit(room, "target", result->bytes(), "result");
    }
    // Another thread may free the types while this one waits.
    const Ref<Datatype> kept[] = {at.type, only_reads ? nullptr : operand.type, result ? result->type : nullptr};
    Target& target = window.targets[at.rank];
    const std::optional<Extent> extent = admit(window, target, at);
    announce_access(window, AccessKind::accumulate, at);
    if (!extent) return;
    // All of the target is fetched, though a shorter operand changes only its start.
    const Count changed = only_reads ? 0 : operand.bytes();
    if (result && changed < room)
        accumulate_admitted(window, target, *extent, room, predefined(PredefinedOp::no_op), nullptr, result);
    if (changed > 0) accumulate_admitted(window, target, *extent, changed, op, &operand, result);
    if (!window_inspector) return;
    using enum WindowAccess::Kind;
    window_inspector->accessed(window, {only_reads ? atomic_read
                                        : result   ? fetching_update
                                                   : update,
                                        target, *extent, only_reads ? Buffer{} : operand, result ? *result : Buffer{}});
} catch (const Error& error) {
    defer_failure(error);
}

void fetch_and_op_slowly(Window& window, const std::byte* operand, std::byte* result, const Location& at,
                         const Op& op) {
    const Count operands = op.which() == PredefinedOp::no_op || at.rank == proc_null ? 0 : 1;
    const Buffer fetched = Buffer::checked(result, at.rank == proc_null ? 0 : 1, *at.type);
    accumulate_slowly(window, Buffer::checked(operand, operands, *at.type), &fetched, at, op);
}

void compare_and_swap(Window& window, const std::byte* desired, const std::byte* expected, std::byte* result,
                      const Location& at) try {
    check_comparable(*at.type);
    const Count bytes = bytes_at(at);
    if (at.rank == proc_null) return;
    if (!desired || !expected || !result) reject_buffer(1, *at.type);
    std::byte* address = nullptr;
    if (const Target* open = find_open_address(window, at, bytes, address); takes_lock_free_words(open)) {
        UpdateGuard& guard = open->locks.control().updates;
        window.has_stored = true;
        return swap_if_equal({Buffer::of(address, 1, *at.type), 0, bytes, guard}, desired, expected, result, true);
    }
    Target& target = window.targets[at.rank];
    const std::optional<Extent> extent = admit(window, target, at);
    announce_access(window, AccessKind::accumulate, at);
    if (!extent) return;
    if (window.reaches(target)) {
        UpdateGuard& guard = guard_for(window, target, *extent);
        window.has_stored = true;
        swap_if_equal({memory_of(target, *extent), 0, bytes, guard}, desired, expected, result, target.announced);
    } else {
        window.client_to(target).compare_and_swap(desired, expected, result, *extent);
    }
    if (!window_inspector) return;
    const auto one = [&](const void* item) { return Buffer::of(item, 1, *at.type); };
    window_inspector->accessed(
        window, {WindowAccess::Kind::fetching_update, target, *extent, one(desired), one(result), one(expected)});
} catch (const Error& error) {
    defer_failure(error);
}

Request& completion_of_accesses(Window& window, int rank) try {
    order_loads();
    window.keep_progress();
    Client* client = rank == proc_null ? nullptr : window.targets[rank].client.get();
    Request& request = client ? client->marker() : Request::sent();
    return window_inspector ? window_inspector->requested(window, rank, request) : request;
} catch (const Error& error) {
    defer_failure(error);
    Request& failed = Request::create_for(window, Phase::complete);
    failed.set_error(error);
    return failed;
}

}  // namespace tern
