// Memory that the program creates and maps by itself.
#include <map>

#include "driver.hpp"

namespace fake {
namespace {

constexpr std::size_t granularity = 2 << 20;

struct Location {
    int type, device;

    int checked_device() const {
        constexpr int on_device = 1;
        require(type == on_device);
        require_device(device);
        return device;
    }
};

struct Properties {
    int type, handle_types;
    Location location;
};

struct Access {
    Location location;
    int flags;
};

// It lives while it has a handle or a mapping.
struct Physical {
    std::size_t file_offset, size;
    int device;
};

auto& handles = *new std::map<unsigned long long, std::shared_ptr<Physical>>;
auto& mappings = *new std::map<Address, std::shared_ptr<Physical>>;
unsigned long long last_physical = 0;

// The mappings that make up a range exactly.
std::vector<Allocation*> mappings_in(Address address, std::size_t size) {
    std::vector<Allocation*> found;
    Address next = address;
    for (; next < address + size; next += found.back()->size) {
        require(mappings.contains(next));
        found.push_back(allocation_at(next));
    }
    require(size > 0 && next == address + size);
    return found;
}

bool is_unmapped(Address address, std::size_t size) {
    const auto next = mappings.lower_bound(address);
    return !allocation_at(address) && (next == mappings.end() || next->first >= address + size);
}

}  // namespace

EXPORTED Result cuMemGetAllocationGranularity(std::size_t* size, const Properties* properties, int /*option*/) {
    return call(__func__, Needs::initialization, [&] { properties->location.checked_device(), *size = granularity; });
}

EXPORTED Result cuMemCreate(unsigned long long* handle, std::size_t size, const Properties* properties,
                            unsigned long long flags) {
    return call(__func__, Needs::initialization, [&] {
        constexpr int pinned = 1;
        require(size > 0 && size % granularity == 0 && flags == 0 && properties->type == pinned);
        const int device = properties->location.checked_device();
        handles[*handle = ++last_physical] = {new Physical{extend_file(size), size, device}, [](Physical* physical) {
                                                  discard(physical->file_offset, physical->size);
                                                  delete physical;
                                              }};
    });
}

EXPORTED Result cuMemRelease(unsigned long long handle) {
    return call(__func__, Needs::initialization, [&] { require(handles.erase(handle) == 1); });
}

EXPORTED Result cuMemAddressReserve(Address* address, std::size_t size, std::size_t alignment, Address /*hint*/,
                                    unsigned long long flags) {
    return call(__func__, Needs::initialization, [&] {
        require(size > 0 && size % granularity == 0 && flags == 0);
        *address = reserve(size, std::max(alignment, granularity));
    });
}

EXPORTED Result cuMemAddressFree(Address address, std::size_t size) {
    return call(__func__, Needs::initialization, [&] {
        const Range range = reservation_at(address);
        require(range.base == address && range.size == size && is_unmapped(address, size));
        unreserve(address);
    });
}

EXPORTED Result cuMemMap(Address address, std::size_t size, std::size_t offset, unsigned long long handle,
                         unsigned long long flags) {
    return call(__func__, Needs::initialization, [&] {
        const Range range = reservation_at(address);
        require(handles.contains(handle) && offset == 0 && flags == 0 && address % granularity == 0);
        const auto& physical = handles.at(handle);
        require(size == physical->size && address + size <= range.base + range.size && is_unmapped(address, size));
        map(address, size, memory_file(), physical->file_offset);
        add_allocation({Kind::mapped, address, size, physical->device}).devices_with_access = 0;
        mappings[address] = physical;
    });
}

EXPORTED Result cuMemUnmap(Address address, std::size_t size) {
    return call(__func__, Needs::initialization, [&] {
        for (const Allocation* mapping : mappings_in(address, size)) {
            mappings.erase(mapping->base);
            remove_allocation(mapping->base);
        }
    });
}

EXPORTED Result cuMemSetAccess(Address address, std::size_t size, const Access* accesses, std::size_t count) {
    return call(__func__, Needs::initialization, [&] {
        for (Allocation* mapping : mappings_in(address, size))
            for (const Access* access = accesses; access != accesses + count; access++) {
                const unsigned bit = 1U << access->location.checked_device();
                mapping->devices_with_access = (mapping->devices_with_access & ~bit) | (access->flags ? bit : 0);
            }
    });
}

}  // namespace fake
