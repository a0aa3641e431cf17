// Memory handles. An importer maps the exporter's file, which it opens through /proc.
#include <fcntl.h>
#include <unistd.h>

#include <map>

#include "driver.hpp"

namespace fake {
namespace {

struct Handle {
    pid_t process;
    int file, device, unused;
    Address base;
    std::size_t size, file_offset;
    unsigned long long id, padding[2];
};
static_assert(sizeof(Handle) == 64);

struct Import {
    Handle handle;
    Context* context;
    int references;
};

auto& imports = *new std::map<Address, Import>;

Address import(const Handle& handle, Context& context) {
    const std::string path = "/proc/" + std::to_string(handle.process) + "/fd/" + std::to_string(handle.file);
    const int file = open(path.c_str(), O_RDWR | O_CLOEXEC);
    require(file >= 0, invalid_handle);
    const Address base = reserve(page + handle.size, page) + page;
    map(base - page, page + handle.size, file, handle.file_offset);
    close(file);
    imports[base] = {handle, &context, 1};
    add_allocation({Kind::imported, base, handle.size, handle.device, &context});
    if (label_of(base) == handle.id) return base;
    remove_allocation(base);
    throw invalid_handle;  // NOLINT(misc-throw-by-value-catch-by-reference)
}

}  // namespace

void check_exporter_holds(const Allocation& imported) {
    if (label_of(imported.base) != imports.at(imported.base).handle.id)
        undefined("a copy uses another process's memory, which that has freed");
}

void forget_import(Address base) { imports.erase(base); }

// The handle is that of the whole allocation, wherever in it the address lies.
EXPORTED Result cuIpcGetMemHandle(Handle* handle, Address address) {
    return call(__func__, Needs::context, [&] {
        const Allocation* found = allocation_at(address);
        require(found && found->kind == Kind::device);
        *handle = {getpid(), memory_file(), found->device, 0, found->base, found->size, found->file_offset, found->id};
    });
}

EXPORTED Result cuIpcOpenMemHandle_v2(Address* address, Handle handle, unsigned flags) {
    return call(__func__, Needs::context, [&] {
        constexpr unsigned enable_peer_access = 1;
        Context& context = current_context();
        require(flags == enable_peer_access);
        require(handle.process != getpid(), invalid_context);
        require(handle.device == context.device || are_peers(handle.device, context.device), peer_access_unsupported);
        for (auto& [base, other] : imports) {
            if (other.handle.process != handle.process || other.context->device != context.device) continue;
            // One context on a device may open the handles of a process's device.
            require(other.context == &context || other.handle.device != handle.device, invalid_context);
            if (other.handle.id == handle.id) {
                other.references++;
                *address = base;
                return;
            }
            // What the exporter has freed must be closed before its successor at those addresses can be opened.
            require(
                other.handle.base >= handle.base + handle.size || handle.base >= other.handle.base + other.handle.size,
                already_mapped);
        }
        *address = import(handle, context);
    });
}

EXPORTED Result cuIpcCloseMemHandle(Address address) {
    return call(__func__, Needs::context, [&] {
        require(imports.contains(address));
        require(imports.at(address).context == &current_context(), invalid_context);
        if (--imports.at(address).references == 0) remove_allocation(address);
    });
}

}  // namespace fake
