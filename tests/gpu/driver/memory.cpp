// Allocations of device, pooled, managed, pinned and registered memory.
#include <sys/mman.h>

#include <map>

#include "driver.hpp"

namespace fake {
namespace {

auto& allocations = *new std::map<Address, Allocation>;
unsigned long long last_id = 0;

void count(const Allocation& allocation, int sign) {
    const auto bytes = sign * static_cast<std::int64_t>(allocation.size);
    if (allocation.kind == Kind::imported)
        tally("imports").count += sign;
    else
        tally(allocation.kind >= Kind::pinned ? "pinned_bytes" : "device_bytes").count += bytes;
}

Address allocate_on_device(Kind kind, std::size_t size, Context& context) {
    require(size > 0);
    const Address base = reserve(page + size, page) + page;
    const std::size_t offset = extend_file(page + size);
    map(base - page, page + size, memory_file(), offset);
    label_of(base) =
        add_allocation({kind, base, size, context.device, kind == Kind::device ? &context : nullptr, 0, offset}).id;
    return base;
}

Address allocate_on_host(Kind kind, std::size_t size) {
    require(size > 0);
    void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(memory != MAP_FAILED, out_of_memory);
    Context& context = current_context();
    return add_allocation({kind, reinterpret_cast<Address>(memory), size, context.device, &context}).base;
}

const Allocation& starting_at(Address base, Result otherwise = invalid_value) {
    require(allocations.contains(base), otherwise);
    return allocations.at(base);
}

void wait_and_remove(const Allocation& allocation) {
    if (allocation.context) wait_for_device(*allocation.context);
    remove_allocation(allocation.base);
}

}  // namespace

Allocation* allocation_at(Address address) {
    auto next = allocations.upper_bound(address);
    if (next == allocations.begin()) return nullptr;
    Allocation& found = (--next)->second;
    return address < found.base + found.size ? &found : nullptr;
}

Allocation& add_allocation(Allocation allocation) {
    allocation.id = ++last_id;
    count(allocation, 1);
    return allocations[allocation.base] = allocation;
}

void remove_allocation(Address base) {
    const Allocation gone = allocations.extract(base).mapped();
    count(gone, -1);
    switch (gone.kind) {
        case Kind::device:
        case Kind::pooled:
        case Kind::imported:
            if (gone.kind == Kind::imported)
                forget_import(base);
            else
                discard(gone.file_offset, page + gone.size);
            unmap(base - page, page + gone.size);
            unreserve(base - page);
            break;
        case Kind::mapped: unmap(base, gone.size); break;
        case Kind::managed:
        case Kind::pinned: munmap(reinterpret_cast<void*>(base), gone.size); break;
        case Kind::registered: break;
    }
}

void free_allocations(const Context& context) {
    for (auto next = allocations.begin(); next != allocations.end();)
        if (const Allocation& allocation = next++->second; allocation.context == &context)
            remove_allocation(allocation.base);
}

EXPORTED Result cuMemAlloc_v2(Address* address, std::size_t size) {
    return call(__func__, Needs::context,
                [&] { *address = allocate_on_device(Kind::device, size, current_context()); });
}

EXPORTED Result cuMemAllocAsync(Address* address, std::size_t size, void* stream) {
    return call(__func__, Needs::initialization,
                [&] { *address = allocate_on_device(Kind::pooled, size, *stream_of(stream).context); });
}

EXPORTED Result cuMemAllocManaged(Address* address, std::size_t size, unsigned flags) {
    return call(__func__, Needs::context, [&] {
        enum { attach_global = 1, attach_host = 2 };
        require(flags == attach_global || flags == attach_host);
        *address = allocate_on_host(Kind::managed, size);
    });
}

EXPORTED Result cuMemFree_v2(Address address) {
    return call(__func__, Needs::context, [&] {
        const Kind kind = starting_at(address).kind;
        require(kind == Kind::device || kind == Kind::pooled || kind == Kind::managed);
        wait_and_remove(starting_at(address));
    });
}

EXPORTED Result cuMemFreeAsync(Address address, void* stream) {
    return call(__func__, Needs::initialization, [&] {
        require(starting_at(address).kind == Kind::pooled);
        stream_of(stream).enqueue([address] { remove_allocation(address); });
    });
}

EXPORTED Result cuMemHostAlloc(Address* address, std::size_t size, unsigned flags) {
    return call(__func__, Needs::context, [&] { require(flags < 8), *address = allocate_on_host(Kind::pinned, size); });
}

EXPORTED Result cuMemAllocHost_v2(Address* address, std::size_t size) {
    return call(__func__, Needs::context, [&] { *address = allocate_on_host(Kind::pinned, size); });
}

EXPORTED Result cuMemFreeHost(Address address) {
    return call(__func__, Needs::context, [&] {
        require(starting_at(address).kind == Kind::pinned);
        wait_and_remove(starting_at(address));
    });
}

EXPORTED Result cuMemHostRegister_v2(Address address, std::size_t size, unsigned flags) {
    return call(__func__, Needs::context, [&] {
        require(address && size > 0 && flags < 16 && !is_device_address(address));
        const auto next = allocations.lower_bound(address);
        require(!allocation_at(address) && (next == allocations.end() || next->first >= address + size),
                already_registered);
        add_allocation({Kind::registered, address, size, current_context().device, &current_context()});
    });
}

EXPORTED Result cuMemHostUnregister(Address address) {
    return call(__func__, Needs::context, [&] {
        require(starting_at(address, not_registered).kind == Kind::registered, not_registered);
        wait_and_remove(starting_at(address));
    });
}

}  // namespace fake
