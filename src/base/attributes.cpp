#include "base/attributes.hpp"

#include "base/error.hpp"

namespace tern {

const AttributeValue* Attributes::find(const Keyval& keyval) const {
    for (const Attribute& attribute : newest_first_) {
        if (attribute.keyval.get() == &keyval) return &attribute.value;
    }
    return nullptr;
}

void Attributes::set(Slot owner, Keyval& keyval, AttributeValue value) {
    Attribute attribute{keyval, value};
    erase(owner, keyval);
    newest_first_.push_front(std::move(attribute));
}

void Attributes::erase(Slot owner, Keyval& keyval) {
    const AttributeValue* found = find(keyval);
    if (!found) return;
    const Ref<Keyval> held = keyval;
    keyval.discard(owner, AttributeValue(*found));
    newest_first_.remove_if([&](const Attribute& attribute) { return attribute.keyval.get() == &keyval; });
}

void Attributes::copy_from(const Attributes& original, Slot original_owner, Slot owner) {
    std::forward_list<Attribute> oldest_first;  // a snapshot, since callbacks may change the original
    for (const Attribute& attribute : original.newest_first_) oldest_first.push_front(attribute);
    try {
        for (const auto& [keyval, value] : oldest_first) {
            if (const auto copy = keyval->copy(original_owner, value)) newest_first_.push_front({keyval, *copy});
        }
    } catch (const Error&) {
        clear(owner);
        throw;
    }
}

void Attributes::clear(Slot owner) {
    while (!newest_first_.empty()) erase(owner, *newest_first_.front().keyval);
}

}  // namespace tern
