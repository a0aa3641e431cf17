// Handles. One that is not predefined is its object's slot and a tag for its kind; a predefined one is looked up in a
// table. No handle is ever dereferenced, so any bits at all give an object of the right kind or an error.
#pragma once

#include <atomic>
#include <bit>
#include <type_traits>

#include "base/error.hpp"
#include "base/lock.hpp"
#include "base/object.hpp"
#include "traits.hpp"

namespace tern::binding {

template <class Handle>
struct PredefinedHandle {
    Handle handle;
    Slot slot;
};

// By the core's class, since in MPICH's ABI most handles have the same C type.
template <class T>
struct HandleTraits;

}  // namespace tern::binding

#include "handle_traits.hpp"

namespace tern::binding {

template <class T>
using Handle = typename HandleTraits<T>::Handle;

template <class Value>
inline std::uintptr_t bits_of(Value handle) {
    if constexpr (std::is_pointer_v<Value>) {
        return reinterpret_cast<std::uintptr_t>(handle);
    } else {
        return static_cast<std::uint32_t>(handle);
    }
}

template <class T>
inline Handle<T> from_bits(std::uintptr_t bits) {
    if constexpr (std::is_pointer_v<Handle<T>>) {
        return reinterpret_cast<Handle<T>>(bits);
    } else {
        return static_cast<Handle<T>>(bits);
    }
}

template <class T>
inline constexpr std::uintptr_t handle_tag = dynamic_handle_bits | HandleTraits<T>::number* slot_limit;

// Finds predefined handles. Open MPI's are known only at run time, so a cache stands in for a perfect hash.
// It needs no lock: an entry is only a guess.
template <class T>
class PredefinedHandles {
public:
    using Entry = PredefinedHandle<Handle<T>>;

    static constexpr std::size_t size = std::extent_v<decltype(HandleTraits<T>::predefined)>;

    // Null if the handle is not predefined.
    static const Entry* find(Handle<T> handle) {
        const Entry* guess = &HandleTraits<T>::predefined[guess_for(handle).load(std::memory_order_relaxed)];
        return __builtin_expect(guess->handle == handle, true) ? guess : search(handle);
    }

    // Null if this ABI has no handle for the slot.
    [[gnu::noinline]] static const Entry* with_slot(Slot slot) {
        for (const Entry& entry : HandleTraits<T>::predefined) {
            if (entry.slot == slot) return &entry;
        }
        return nullptr;
    }

private:
    static std::atomic<std::uint8_t>& guess_for(Handle<T> handle) {
        return guesses_[hash_of_predefined(bits_of(handle)) % std::size(guesses_)];
    }

    [[gnu::noinline, gnu::cold]] static const Entry* search(Handle<T> handle) {
        for (std::size_t index = 0; index < size; ++index) {
            if (HandleTraits<T>::predefined[index].handle != handle) continue;
            guess_for(handle).store(index, std::memory_order_relaxed);
            return &HandleTraits<T>::predefined[index];
        }
        return nullptr;
    }

    static constinit inline std::atomic<std::uint8_t> guesses_[size == 1 ? 1 : size < 32 ? 64 : 256] = {};
};

// No object has the slot of a null or invalid handle.
template <class T>
inline Slot slot_of(Handle<T> handle) {
    const std::uintptr_t untagged = bits_of(handle) ^ handle_tag<T>;
    if (likely(untagged < slot_limit)) return untagged;
    if constexpr (PredefinedHandles<T>::size == 1) return 0;
    const auto* entry = PredefinedHandles<T>::find(handle);
    return entry ? entry->slot : 0;
}

// For an object that is not predefined in the ABI.
template <class T>
inline Handle<T> tagged_handle(Slot slot) {
    return from_bits<T>(handle_tag<T> | slot);
}

template <class T>
Handle<T> handle_of_slot(Slot slot) {
    const auto* entry = slot < T::predefined_slots ? PredefinedHandles<T>::with_slot(slot) : nullptr;
    return entry ? entry->handle : tagged_handle<T>(slot);
}

// Names the object without giving the program a share in it.
template <class T>
Handle<T> handle_of(T& object) {
    return handle_of_slot<T>(object.slot());
}

// A handle as Fortran and MPI_Comm_toint have it.
template <class T>
int to_integer(Handle<T> handle) {
    if constexpr (this_abi == Abi::openmpi) {
        if (bits_of(handle) & dynamic_handle_bits) return static_cast<int>(bits_of(handle));
        const auto* entry = PredefinedHandles<T>::find(handle);
        return entry ? static_cast<int>(entry - HandleTraits<T>::predefined) : -1;
    }
    return static_cast<int>(bits_of(handle));
}

template <class T>
Handle<T> from_integer(int integer) {
    if constexpr (this_abi == Abi::openmpi) {
        if (bits_of(integer) < PredefinedHandles<T>::size) return HandleTraits<T>::predefined[integer].handle;
    }
    return from_bits<T>(bits_of(integer) | (this_abi == Abi::openmpi ? dynamic_handle_bits : 0));
}

// What a callback in the language is given: a Handle<T>, or an int.
template <Language language, class T>
auto handle_in(Handle<T> handle) {
    if constexpr (language == Language::fortran) {
        return to_integer<T>(handle);
    } else {
        return handle;
    }
}

template <Language language, class T>
auto handle_in(T& object) {
    return handle_in<language, T>(handle_of(object));
}

[[noreturn, gnu::cold]] void reject_null_pointer(const char* name);
[[noreturn, gnu::cold]] void reject_predefined_handle();
[[noreturn, gnu::cold]] void reject_unknown_handle(ErrorClass error_class, const char* name, std::uintptr_t bits,
                                                   const char* type);

template <class T>
[[noreturn, gnu::cold, gnu::noinline]] void reject_handle(Handle<T> handle, const char* name) {
    using Traits = HandleTraits<T>;
    if (handle == Traits::null()) fail(Traits::error_class, "{} is {}", name, +Traits::null_name);
    if (PredefinedHandles<T>::find(handle)) reject_predefined_handle();
    reject_unknown_handle(Traits::error_class, name, bits_of(handle), Traits::type_name);
}

// Remembers the objects of the handles in use, predefined or not, in a table that only all shards' holder changes.
template <class T>
class KnownHandles {
public:
    static T& object(Handle<T> handle, const char* name) {
        const Entry& entry = entry_for(handle);
        if (unlikely(entry.handle != handle) || unlikely(!entry.object)) return learn(handle, name);
        return static_cast<T&>(*entry.object);
    }

private:
    struct Entry {
        Handle<T> handle;
        typename T::Registered* object;
    };

    static Entry& entry_for(Handle<T> handle) {
        return entries_[hash_of_predefined(bits_of(handle)) % std::size(entries_)];
    }

    [[gnu::noinline]] static T& learn(Handle<T> handle, const char* name) {
        T* found = T::find(slot_of<T>(handle));
        if (!found) reject_handle<T>(handle, name);
        if (core_lock.held() != all_shards) return *found;
        entry_for(handle).handle = handle;
        found->cache_in(entry_for(handle).object);
        return *found;
    }

    static constinit inline Entry entries_[PredefinedHandles<T>::size < 32 ? 16 : 128] = {};
};

template <class T>
inline T& object(Handle<T> handle, const char* name) {
    if constexpr (PredefinedHandles<T>::size > 1) {
        return KnownHandles<T>::object(handle, name);
    } else {
        T* found = T::find(slot_of<T>(handle));
        if (!found) [[unlikely]]
            reject_handle<T>(handle, name);
        return *found;
    }
}

template <class T>
inline T* optional_object(Handle<T> handle, const char* name) {
    return unlikely(handle == HandleTraits<T>::null()) ? nullptr : &object<T>(handle, name);
}

// A new handle, which the program must free.
template <class T>
Handle<T> open_handle(const Ref<T>& object) {
    if (!object) return HandleTraits<T>::null();
    return object->predefined() ? handle_of(*object) : tagged_handle<T>(object->open_handle());
}

// For objects from a slab, which do not count their handles.
template <class T>
inline Handle<T> open_handle(T* object) {
    return object ? tagged_handle<T>(object->slot()) : HandleTraits<T>::null();
}

// The object of a handle that the program is about to free.
template <class T>
T& owned_object(const Handle<T>* handle, const char* name) {
    if (!handle) reject_null_pointer(name);
    T& found = object<T>(*handle, name);
    if (!found.predefined() && !found.has_handle()) reject_handle<T>(*handle, name);
    if (found.predefined() && !HandleTraits<T>::frees_predefined) {
        fail(HandleTraits<T>::error_class, "{} is predefined, and cannot be freed", name);
    }
    return found;
}

template <class T>
void close_handle(T& object, Handle<T>* handle) {
    *handle = HandleTraits<T>::null();
    if (!object.predefined()) object.close_handle();
}

}  // namespace tern::binding
