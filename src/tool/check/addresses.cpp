#include "tool/check/addresses.hpp"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>
#include <unwind.h>

#include "base/error.hpp"
#include "base/system.hpp"
#include "gpu/memory.hpp"

namespace tern::tool {
namespace {

std::uintptr_t number_of(const void* address) { return reinterpret_cast<std::uintptr_t>(address); }

bool is_unmapped(std::byte* address) {
    const ErrnoKeeper keeper;
    unsigned char resident = 0;
    const auto within_page = static_cast<Aint>(number_of(address) % sysconf(_SC_PAGESIZE));
    return mincore(displace(address, -within_page), 1, &resident) != 0 && errno == ENOMEM;
}

void check_mapping(const Buffer& buffer, const CallSite& site) {
    const Run footprint = buffer.type->footprint(buffer.count);
    for (const Aint offset : {footprint.offset, footprint.end() - 1})
        if (is_unmapped(displace(buffer.address, offset)))
            return report_fault(Fault::address, Severity::error, site, [&] {
                return fmt::format("{} items of {} reach to displacement {} from the buffer, where there is no memory",
                                   buffer.count, buffer.type->description(), offset);
            });
}

void check_alignment(const Buffer& buffer, const CallSite& site) {
    const Recipe& recipe = buffer.type->recipe();
    if (recipe.combiner != Combiner::struct_) return;
    const std::vector<Count>& lengths = recipe.arguments.at(1).values;
    const std::vector<Count>& displacements = recipe.arguments.at(2).values;
    for (std::size_t member = 0; member < recipe.types.size(); ++member) {
        const Datatype& type = *recipe.types[member];
        const std::byte* first = displace(buffer.address, displacements[member] + type.true_lower_bound());
        if (lengths[member] == 0 || !type.predefined() || number_of(first) % type.typemap().alignment == 0) continue;
        return report_fault(Fault::address, Severity::note, site, [&] {
            return fmt::format(
                "the datatype's {} at displacement {} is not aligned; unless the struct is packed, take displacements "
                "from offsetof",
                type.description(), displacements[member]);
        });
    }
}

// The stack pointer of the function that made the current call, or zero.
std::uintptr_t callers_stack_pointer() {
    struct Search {
        std::uintptr_t return_address, found;
    } search{number_of(CallSite::current().return_address), 0};
    const auto visit = [](_Unwind_Context* frame, void* state) {
        auto& [return_address, found] = *static_cast<Search*>(state);
        if (_Unwind_GetIP(frame) == return_address) found = _Unwind_GetCFA(frame);
        return found != 0 ? _URC_END_OF_STACK : _URC_NO_REASON;
    };
    _Unwind_Backtrace(visit, &search);
    return search.found;
}

}  // namespace

void check_addresses(const Buffer& buffer, const CallSite& site) {
    if (buffer.count == 0 || buffer.bytes() == 0) return;
    if (!gpu::on_device(buffer)) check_mapping(buffer, site);
    check_alignment(buffer, site);
}

bool is_in_dead_frame(const void* address) {
    const ErrnoKeeper keeper;
    const std::uintptr_t caller = callers_stack_pointer();
    pthread_attr_t attributes;
    if (number_of(address) >= caller || pthread_getattr_np(pthread_self(), &attributes) != 0) return false;
    void* lowest = nullptr;
    std::size_t size = 0;
    pthread_attr_getstack(&attributes, &lowest, &size);
    pthread_attr_destroy(&attributes);
    return number_of(address) >= number_of(lowest) && caller <= number_of(lowest) + size;
}

}  // namespace tern::tool
