// Keyvals that call a program's functions, and attribute values as each language sees them.
#pragma once

#include "base/attributes.hpp"
#include "kinds/errors.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

// The Fortran callbacks of MPI_Keyval_create take default integers; the later ones take address-sized integers.
enum class ValueWidth { address, integer };

inline constexpr int keyval_tag = 0x3c00'0000;  // no ABI has a predefined key with these bits

inline int keyval_number(Keyval& keyval) { return keyval_tag | static_cast<int>(keyval.slot()); }

// Throws unless the program made the keyval, for objects of the kind.
Keyval& find_keyval(int number, ObjectKind kind);
void free_keyval(int& number, ObjectKind kind);

inline void* seen_from_c(const AttributeValue& value) {
    return value.integer ? const_cast<Aint*>(&value.bits) : reinterpret_cast<void*>(value.bits);
}

template <class T, Language language>
class ProgramKeyval final : public Keyval {
public:
    using Copy = int(Handle<T>, int, void*, void*, void*, int*);
    using Delete = int(Handle<T>, int, void*, void*);

    ProgramKeyval(ObjectKind kind, Copy* copy, Delete* remove, void* state, ValueWidth width)
        : Keyval(kind), copy_(copy), delete_(remove), state_(reinterpret_cast<Aint>(state)), width_(width) {}

    std::optional<AttributeValue> copy(Slot owner, const AttributeValue& value) override {
        if (!copy_) return {};
        if (this_abi == Abi::standard && reinterpret_cast<void*>(copy_) == reinterpret_cast<void*>(MPI_COMM_DUP_FN)) {
            return value;
        }
        Aint copied = 0;
        int flag = 0;
        if constexpr (language == Language::c) {
            call(copy_, "copy callback", owner, reinterpret_cast<void*>(state_), seen_from_c(value), &copied, &flag);
        } else {
            call(copy_, "copy callback", owner, &state_, &value.bits, &copied, &flag);
        }
        if (!flag) return {};
        if (language == Language::c)
            return copied == reinterpret_cast<Aint>(&value.bits) ? value : AttributeValue{copied};
        return AttributeValue{width_ == ValueWidth::integer ? static_cast<int>(copied) : copied, true};
    }

    void discard(Slot owner, const AttributeValue& value) override {
        if (!delete_) return;
        if constexpr (language == Language::c) {
            call(delete_, "delete callback", owner, seen_from_c(value), reinterpret_cast<void*>(state_));
        } else {
            call(delete_, "delete callback", owner, &value.bits, &state_);
        }
    }

private:
    template <class Function, class... Arguments>
    void call(Function* function, const char* role, Slot owner, Arguments... arguments) {
        auto handle = handle_in<language, T>(handle_of_slot<T>(owner));
        int number = keyval_number(*this);
        int code = MPI_SUCCESS;
        if constexpr (const Unlocked unlocked; language == Language::c) {
            code = function(handle, number, arguments...);
        } else {
            using Subroutine = void(int*, int*, Arguments..., int*);
            reinterpret_cast<Subroutine*>(reinterpret_cast<void*>(function))(&handle, &number, arguments..., &code);
        }
        check_callback(code, role);
    }

    Copy* copy_;
    Delete* delete_;
    Aint state_;
    ValueWidth width_;
};

template <class T, Language language, class Copy, class Delete>
int create_keyval(ObjectKind kind, Copy copy, Delete remove, void* state, ValueWidth width) {
    const auto keyval = make<ProgramKeyval<T, language>>(kind, copy, remove, state, width);
    keyval->open_handle();
    return keyval_number(*keyval);
}

template <Language language, class T>
void set_attribute(T& owner, ObjectKind kind, int keyval, void* value) {
    const AttributeValue stored{reinterpret_cast<Aint>(value), language == Language::fortran};
    owner.attributes.set(owner.slot(), find_keyval(keyval, kind), stored);
}

// MPICH's predefined keys are odd in C, and one more in Fortran. No key of a program's becomes one of those.
inline int key_in_c(int keyval) { return this_abi == Abi::mpich && keyval > 0 ? (keyval - 1) | 1 : keyval; }

// The answer for a predefined key: an attribute that is not set has a null value. Empty for the program's own keys.
// A class with predefined keys overloads this.
using PredefinedAttribute = std::optional<const AttributeValue*>;
PredefinedAttribute predefined_attribute(Communicator& communicator, int keyval);
inline PredefinedAttribute predefined_attribute(Datatype& /*type*/, int /*keyval*/) { return {}; }

// Stores a pointer, or for Fortran an address-sized integer, if the attribute is set.
template <Language language, class T>
bool get_attribute(T& owner, ObjectKind kind, int keyval, PredefinedAttribute predefined, void* to) {
    required(to, "attribute_val");
    const AttributeValue* value = predefined ? *predefined : owner.attributes.find(find_keyval(keyval, kind));
    if (!value) return false;
    store_pointer(language == Language::c ? seen_from_c(*value) : reinterpret_cast<void*>(value->bits), to);
    return true;
}

}  // namespace tern::binding
