// Memory regions that the real provider never sees.
#include "mock.hpp"

namespace mock {
namespace {

struct Region : fid_mr {
    const char* begin;
    const char* end;
    std::uint64_t access;
    bool bound = false;
    bool enabled = false;
    int users = 0;
};

Region& region_of(fid* handle) { return static_cast<Region&>(*reinterpret_cast<fid_mr*>(handle)); }

int close_region(fid* handle) {
    require(region_of(handle).users == 0, "a region is closed only after its transfers");
    delete &region_of(handle);
    return 0;
}

int bind_region(fid* handle, fid* target, std::uint64_t /*flags*/) {
    region_of(handle).bound = target->fclass == FI_CLASS_EP;
    return 0;
}

int control_region(fid* handle, int command, void* /*argument*/) {
    region_of(handle).enabled = command == FI_ENABLE && region_of(handle).bound;
    return 0;
}

int make_region(fid* /*domain*/, const void* buffer, std::size_t size, std::uint64_t access, std::uint64_t /*offset*/,
                std::uint64_t key, std::uint64_t /*flags*/, fid_mr** made, void* /*context*/) {
    static fi_ops operations{sizeof operations, close_region, bind_region, control_region};
    static std::uint64_t last_key = 0;
    require(key > last_key, "each region has a key of its own");
    last_key = key;
    const auto* begin = static_cast<const char*>(buffer);
    auto* region = new Region{{{FI_CLASS_MR, nullptr, &operations}}, begin, begin + size, access};
    region->mem_desc = *made = region;
    return 0;
}

}  // namespace

void fake_registration(fid_domain& domain) {
    static fi_ops_mr real;
    patch(domain.mr, real).reg = make_region;
}

void use_region(void* descriptor, const void* buffer, std::size_t size, std::uint64_t access) {
    if (!show(Quirk::registration)) return;
    auto* region = static_cast<Region*>(descriptor);
    const auto* begin = static_cast<const char*>(buffer);
    require(region && region->enabled, "a buffer is registered, bound and enabled");
    require(begin >= region->begin && begin + size <= region->end, "a buffer lies in its region");
    require((region->access & access) != 0, "a region allows its use");
    ++region->users;
}

void release_region(void* descriptor) {
    if (has(Quirk::registration)) --static_cast<Region*>(descriptor)->users;
}

}  // namespace mock
