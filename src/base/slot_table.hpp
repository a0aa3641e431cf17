// Numbers the objects of one kind. A slot is what every ABI's handle, the Fortran handle and MPI_*_toint encode.
// A table is never destroyed, since programs may call MPI from their exit handlers.
#pragma once

#include <cstdint>

#include "base/types.hpp"

namespace tern {

using Slot = std::uint32_t;

// MPICH's handles have 26 bits for an index.
inline constexpr Slot slot_limit = 1U << 26;

class SlotTable {
public:
    void* find(Slot slot) const { return likely(slot < size_) ? objects_[slot] : nullptr; }
    Slot size() const { return size_; }

    // Slots below `reserved` belong to predefined objects and are only ever assigned.
    Slot insert(void* object, Slot reserved);
    void assign(Slot slot, void* object, Slot reserved);
    void erase(Slot slot, Slot reserved);

private:
    void extend_to(Slot size);

    void** objects_ = nullptr;
    Slot* vacant_ = nullptr;  // a stack
    Slot size_ = 0;
    Slot capacity_ = 0;
    Slot vacancies_ = 0;
};

}  // namespace tern
