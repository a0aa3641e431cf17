#include "base/slot_table.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <new>

#include "base/error.hpp"

namespace tern {
namespace {

template <class T>
void resize_array(T*& array, Slot count) {
    void* moved = std::realloc(array, count * sizeof(T));
    if (!moved) throw std::bad_alloc();
    array = static_cast<T*>(moved);
}

}  // namespace

Slot SlotTable::insert(void* object, Slot reserved) {
    const Slot slot = vacancies_ > 0 ? vacant_[--vacancies_] : std::max(size_, reserved);
    assign(slot, object, slot + 1);
    return slot;
}

void SlotTable::assign(Slot slot, void* object, Slot reserved) {
    if (size_ < reserved) extend_to(reserved);
    objects_[slot] = object;
}

void SlotTable::erase(Slot slot, Slot reserved) {
    objects_[slot] = nullptr;
    if (slot >= reserved) vacant_[vacancies_++] = slot;
}

void SlotTable::extend_to(Slot size) {
    if (size > slot_limit) fail(ErrorClass::no_mem, "{} handles of one kind exist; are they ever freed?", slot_limit);
    if (size > capacity_) {
        resize_array(objects_, std::bit_ceil(size));
        resize_array(vacant_, std::bit_ceil(size));
        capacity_ = std::bit_ceil(size);
    }
    std::fill(objects_ + size_, objects_ + size, nullptr);
    size_ = size;
}

}  // namespace tern
