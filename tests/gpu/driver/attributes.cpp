// What the driver tells of a pointer.
#include <cstring>

#include "driver.hpp"

namespace fake {
namespace {

enum class Attribute {
    context = 1,
    memory_type = 2,
    device_pointer = 3,
    host_pointer = 4,
    sync_memops = 6,
    buffer_id = 7,
    is_managed = 8,
    device_ordinal = 9,
    is_legacy_ipc_capable = 10,
    range_start = 11,
    range_size = 12,
    mapped = 13,
};

template <class T>
void store(void* data, T value) {
    std::memcpy(data, &value, sizeof value);
}

// Of mapped memory this is the whole reservation, which may have holes.
Range range_of(const Allocation& allocation) {
    return allocation.kind == Kind::mapped ? reservation_at(allocation.base) : Range{allocation.base, allocation.size};
}

void answer(Attribute attribute, void* data, Address address, const Allocation* found) {
    enum : unsigned { host = 1, device = 2 };
    constexpr int no_ordinal = -2;
    const auto is = [&](Kind kind) -> unsigned { return found && found->kind == kind; };
    switch (attribute) {
        case Attribute::context: return store(data, found ? found->context : nullptr);
        case Attribute::memory_type: return store(data, !found ? 0U : found->kind <= Kind::managed ? device : host);
        case Attribute::device_pointer: return store(data, found ? address : 0);
        case Attribute::host_pointer: return store(data, found && !found->on_device() ? address : 0);
        case Attribute::sync_memops: return store<unsigned>(data, found && found->synchronous);
        case Attribute::buffer_id: return store(data, found ? found->id : 0);
        case Attribute::is_managed: return store(data, is(Kind::managed));
        case Attribute::device_ordinal: return store(data, found ? found->device : no_ordinal);
        case Attribute::is_legacy_ipc_capable: return store(data, is(Kind::device));
        case Attribute::range_start: return store(data, found ? range_of(*found).base : 0);
        case Attribute::range_size: return store(data, found ? range_of(*found).size : 0);
        case Attribute::mapped: return store<unsigned>(data, found != nullptr);
    }
    require(false);
}

}  // namespace

EXPORTED Result cuPointerGetAttribute(void* data, Attribute attribute, Address address) {
    return call(__func__, Needs::initialization, [&] {
        const Allocation* found = allocation_at(address);
        if (!found || (attribute == Attribute::host_pointer && found->on_device())) return invalid_value;
        if (attribute == Attribute::device_pointer) current_context();
        answer(attribute, data, address, found);
        return success;
    });
}

EXPORTED Result cuPointerGetAttributes(unsigned count, const Attribute* attributes, void** data, Address address) {
    return call(__func__, Needs::initialization, [&] {
        const Allocation* found = allocation_at(address);
        for (unsigned i = 0; i < count; i++) answer(attributes[i], data[i], address, found);
    });
}

EXPORTED Result cuPointerSetAttribute(const unsigned* value, Attribute attribute, Address address) {
    return call(__func__, Needs::initialization, [&] {
        Allocation* found = allocation_at(address);
        require(found && attribute == Attribute::sync_memops);
        require(found->kind != Kind::mapped, not_supported);
        found->synchronous = *value != 0;
    });
}

EXPORTED Result cuMemGetAddressRange_v2(Address* base, std::size_t* size, Address address) {
    return call(__func__, Needs::context, [&] {
        const Allocation* found = allocation_at(address);
        require(found, not_found);
        if (base) *base = found->base;
        if (size) *size = found->size;
    });
}

}  // namespace fake
