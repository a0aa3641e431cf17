#include "rma/atomics.hpp"

#include <optional>

#include "base/breach.hpp"
#include "datatype/cursor.hpp"
#include "gpu/anywhere.hpp"

namespace tern {
namespace {

constexpr std::size_t largest_comparable = 16;

void update_plainly(const Elements& elements, const Op& op, const std::byte* operand, std::byte* previous) {
    const auto size = static_cast<std::size_t>(elements.bytes);
    if (previous) elements.memory.pack(elements.position, {previous, size});
    if (op.which() != PredefinedOp::no_op) op.accumulate({operand, size}, elements.memory, elements.position);
}

template <class Word>
void update_words(const Elements& elements, const Op& op, const std::byte* operand, std::byte* previous) {
    Datatype& element = predefined(elements.memory.type->element());
    const auto update_run = [&](std::byte* address, Count done, Count bytes) {
        const auto at = [&](auto* packed, Count offset) { return packed ? packed + done + offset : nullptr; };
        if (!is_aligned(address, sizeof(Word))) {
            const Buffer run = Buffer::of(address, bytes / sizeof(Word), element);
            return update_plainly({run, 0, bytes, elements.guard}, op, at(operand, 0), at(previous, 0));
        }
        for (Count offset = 0; offset < bytes; offset += sizeof(Word))
            update_word<Word>(address + offset, element, op, at(operand, offset), at(previous, offset));
    };
    if (elements.memory.contiguous()) return update_run(elements.memory.data() + elements.position, 0, elements.bytes);
    Cursor cursor(*elements.memory.type, elements.position);
    for (Count done = 0; done < elements.bytes;) {
        const Run run = cursor.next(elements.bytes - done);
        update_run(displace(elements.memory.address, run.offset), done, run.size);
        done += run.size;
    }
}

template <class Word>
void swap_word(std::byte* address, const std::byte* desired, const std::byte* expected, std::byte* previous) {
    Word old = read_word<Word>(expected);
    std::atomic_ref(*reinterpret_cast<Word*>(address)).compare_exchange_strong(old, read_word<Word>(desired));
    std::memcpy(previous, &old, sizeof old);
}

// Only the owner reaches memory on a device, so its latch makes this atomic.
[[gnu::noinline]] void update_on_device(const Elements& elements, const Op& op, const std::byte* operand,
                                        std::byte* previous) {
    Datatype& element = predefined(elements.memory.type->element());
    const Count count = elements.bytes / element.size();
    const auto memory = std::make_unique_for_overwrite<std::byte[]>(count * element.extent());
    const Buffer values = Buffer::of(memory.get(), count, element);
    if (previous || op.which() != PredefinedOp::replace)
        gpu::copy(elements.memory, elements.position, values, 0, elements.bytes);
    update_plainly({values, 0, elements.bytes, elements.guard}, op, operand, previous);
    if (op.which() != PredefinedOp::no_op) gpu::copy(values, 0, elements.memory, elements.position, elements.bytes);
}

void swap_on_host(const Elements& element, const std::byte* desired, const std::byte* expected, std::byte* previous,
                  bool announced) {
    std::byte* address = element.memory.data();
    const int size = word_size(predefined(element.memory.type->element()));
    const bool is_word = size != 0 && is_aligned(address, size);
    std::optional<Latched> latched;
    if (!is_word || !announced) latched.emplace(element.guard.latch);
    if (is_word)
        return (size == 8 ? swap_word<std::uint64_t> : swap_word<std::uint32_t>)(address, desired, expected, previous);

    // Programs pass one variable as both an input and the result.
    std::byte old[largest_comparable];
    std::memcpy(old, address, element.bytes);
    if (std::memcmp(old, expected, element.bytes) == 0) std::memcpy(address, desired, element.bytes);
    std::memcpy(previous, old, element.bytes);
}

[[gnu::noinline]] void swap_anywhere(const Elements& element, const std::byte* desired, const std::byte* expected,
                                     std::byte* previous, bool announced) {
    const auto one = [&](const std::byte* value) { return Buffer::of_bytes(value, element.bytes); };
    std::byte wanted[largest_comparable], condition[largest_comparable], old[largest_comparable];
    gpu::copy(one(desired), one(wanted));
    gpu::copy(one(expected), one(condition));
    if (gpu::on_device(element.memory)) {
        const Latched latched(element.guard.latch);
        gpu::copy(element.memory, one(old));
        if (std::memcmp(old, condition, element.bytes) == 0) gpu::copy(one(wanted), element.memory);
    } else {
        swap_on_host(element, wanted, condition, old, announced);
    }
    gpu::copy(one(old), one(previous));
}

}  // namespace

void update_atomically(const Elements& elements, const Op& op, const std::byte* operand, std::byte* previous) {
    if (elements.bytes == 0) return;
    const Latched latched(elements.guard.latch);
    if (gpu::on_device(elements.memory)) return update_on_device(elements, op, operand, previous);
    // The owner may be polling a single word with loads.
    const bool by_words = elements.bytes <= 8 || (elements.guard.has_lock_free_words && !elements.alone);
    switch (by_words ? word_size(predefined(elements.memory.type->element())) : 0) {
        case 4: return update_words<std::uint32_t>(elements, op, operand, previous);
        case 8: return update_words<std::uint64_t>(elements, op, operand, previous);
        default: return update_plainly(elements, op, operand, previous);
    }
}

void check_comparable(const Datatype& type) {
    const PredefinedFacts& facts = facts_of(type.plain_element());
    constexpr const char* text = "{} is not a predefined integer, logical or byte type";
    const bool is_word_of_reals = facts.group == TypeGroup::floating && facts.size <= 8;  // its bits are compared
    const bool exact = facts.group != TypeGroup::floating && facts.group != TypeGroup::complex;
    if (!(exact || is_word_of_reals) || facts.size == 0 || facts.size != type.size())
        fail(ErrorClass::type, text, type.description());
    if (!exact) tolerate_breach(ErrorClass::type, text, type.description());
}

void swap_if_equal(const Elements& element, const std::byte* desired, const std::byte* expected, std::byte* previous,
                   bool announced) {
    (gpu::may_have_driver() ? swap_anywhere : swap_on_host)(element, desired, expected, previous, announced);
}

}  // namespace tern
