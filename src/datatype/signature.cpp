#include "datatype/signature.hpp"

#include "base/error.hpp"

namespace tern {
namespace {

// The signature of a type that is not basic is that of its members, one after the other.
struct Member {
    const Datatype* type;
    Count items;
};

bool is_uniform_basic(const Datatype& type) {
    return type.element() != Predefined::null && facts_of(type.element()).group != TypeGroup::pair;
}

std::size_t member_count(const Datatype& type) {
    if (type.element() != Predefined::null) return type.predefined() ? 2 : 1;
    return type.recipe().types.size();
}

Member member_of(const Datatype& type, std::size_t index) {
    const Recipe& recipe = type.recipe();
    if (type.predefined()) {
        const PredefinedFacts& pair = facts_of(type.element());
        return {&predefined(index == 0 ? pair.value : pair.index), 1};
    }
    if (type.element() == Predefined::null && recipe.combiner == Combiner::struct_) {
        return {recipe.types[index].get(), recipe.arguments[1].values[index]};
    }
    const Datatype& member = type.element() == Predefined::null ? *recipe.types[0] : predefined(type.element());
    return {&member, type.size() / member.size()};
}

// Turns an amount of data in one measure into another. Undefined if it ends inside a basic element.
Count convert_measure(Count amount, const Datatype& whole, Count Typemap::*from, Count Typemap::*to) {
    Count converted = 0;
    for (const Datatype* type = &whole;;) {
        const Typemap& item = type->typemap();
        converted = checked_sum(converted, checked_product(amount / item.*from, item.*to));
        amount %= item.*from;
        if (amount == 0) return converted;
        if (is_uniform_basic(*type)) {
            if (item.basic_elements == 1) return undefined;
            type = &predefined(type->element());
            continue;
        }
        Member member = member_of(*type, 0);
        for (std::size_t index = 1; amount >= member.items * member.type->typemap().*from; ++index) {
            amount -= member.items * member.type->typemap().*from;
            converted = checked_sum(converted, member.items * member.type->typemap().*to);
            member = member_of(*type, index);
        }
        type = member.type;
    }
}

}  // namespace

Count items_in(Count bytes, const Datatype& type) {
    if (bytes == 0) return 0;
    return type.size() > 0 && bytes % type.size() == 0 ? bytes / type.size() : undefined;
}

Count basic_elements_in(Count bytes, const Datatype& type) {
    if (type.size() == 0) return items_in(bytes, type);
    return convert_measure(bytes, type, &Typemap::size, &Typemap::basic_elements);
}

Count bytes_of_basic_elements(Count elements, const Datatype& type) {
    if (elements < 0) fail(ErrorClass::count, "the count {} is negative", elements);
    if (type.size() == 0) return 0;
    return convert_measure(elements, type, &Typemap::basic_elements, &Typemap::size);
}

SignatureCursor::SignatureCursor(const Datatype& type) {
    enter(type, std::numeric_limits<Count>::max() / type.size());
    find_elements();
}

void SignatureCursor::advance(Count elements) {
    available_ -= elements;
    find_elements();
}

void SignatureCursor::enter(const Datatype& type, Count items) {
    if (items == 0 || type.size() == 0) return;
    if (is_uniform_basic(type)) {
        element_ = type.element();
        available_ = items * type.typemap().basic_elements;
    } else {
        frames_.push_back({&type, items, 0});
    }
}

void SignatureCursor::find_elements() {
    while (available_ == 0 && !frames_.empty()) {
        Frame& frame = frames_.back();
        if (frame.next_member < member_count(*frame.type)) {
            const Member member = member_of(*frame.type, frame.next_member++);
            enter(*member.type, member.items);
        } else if (--frame.items > 0) {
            frame.next_member = 0;
        } else {
            frames_.pop_back();
        }
    }
}

}  // namespace tern
