#include "mpiexec/binding.hpp"

#include <hwloc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "base/error.hpp"

namespace tern::mpiexec {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;
using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;
using Unit = Binding::Unit;

// The part of the machine that this process may use. Only processors and memory matter here: hwloc's plug-ins
// and its tour of all processors to run CPUID would double the time that a small job takes to start.
Topology load_topology() {
    char* no_plugins[] = {const_cast<char*>("HWLOC_PLUGINS_PATH="), nullptr};
    char** const environment = std::exchange(environ, no_plugins);
    hwloc_topology_t handle = nullptr;
    const int status = hwloc_topology_init(&handle);
    environ = environment;
    if (status != 0) fail_with_errno(ErrorClass::other, "cannot start hwloc");
    Topology topology(handle, hwloc_topology_destroy);
    hwloc_topology_set_components(handle, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
    hwloc_topology_set_flags(handle, HWLOC_TOPOLOGY_FLAG_IS_THISSYSTEM | HWLOC_TOPOLOGY_FLAG_RESTRICT_TO_CPUBINDING |
                                         HWLOC_TOPOLOGY_FLAG_NO_DISTANCES | HWLOC_TOPOLOGY_FLAG_NO_MEMATTRS |
                                         HWLOC_TOPOLOGY_FLAG_NO_CPUKINDS);
    if (hwloc_topology_load(handle) != 0)
        fail_with_errno(ErrorClass::other,
                        "hwloc cannot read this machine's layout, which --bind-to none does without");
    return topology;
}

hwloc_obj_type_t enclosing_type(Unit unit) {
    switch (unit) {
        case Unit::l1_cache: return HWLOC_OBJ_L1CACHE;
        case Unit::l2_cache: return HWLOC_OBJ_L2CACHE;
        case Unit::l3_cache: return HWLOC_OBJ_L3CACHE;
        case Unit::numa_node: return HWLOC_OBJ_NUMANODE;
        case Unit::package: return HWLOC_OBJ_PACKAGE;
        default: return HWLOC_OBJ_PU;
    }
}

// Adds each whole object of `type` that the set touches.
void widen(const Topology& topology, hwloc_bitmap_t set, hwloc_obj_type_t type) {
    for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(topology.get(), type, object));) {
        if (hwloc_bitmap_intersects(set, object->cpuset)) hwloc_bitmap_or(set, set, object->cpuset);
    }
}

Share to_share(const Topology& topology, hwloc_const_bitmap_t set) {
    hwloc_obj_t first = hwloc_get_pu_obj_by_os_index(topology.get(), hwloc_bitmap_first(set));
    const auto number_of = [&](hwloc_obj_type_t type) {
        const hwloc_obj* part = hwloc_get_ancestor_obj_by_type(topology.get(), type, first);
        return part ? static_cast<int>(part->logical_index) : 0;
    };
    Share share{.location = {number_of(HWLOC_OBJ_PACKAGE), number_of(HWLOC_OBJ_L3CACHE)}};
    for (int cpu = hwloc_bitmap_first(set); cpu >= 0; cpu = hwloc_bitmap_next(set, cpu)) share.processors.add(cpu);
    share.text.resize(hwloc_bitmap_list_snprintf(nullptr, 0, set));
    hwloc_bitmap_list_snprintf(share.text.data(), share.text.size() + 1, set);
    return share;
}

}  // namespace

std::vector<Share> share_processors(const Binding& binding, int ranks) {
    const bool by_default = binding.unit == Unit::share && binding.cores_per_rank == 0;
    if (binding.unit == Unit::none) return {};
    if (by_default && (ranks == 1 || ranks > launch::CpuSet::of_this_thread().count())) return {};

    const Topology topology = load_topology();
    const long needed = long{ranks} * std::max(binding.cores_per_rank, 1);
    const bool by_core =
        binding.unit != Unit::hardware_thread && needed <= hwloc_get_nbobjs_by_type(topology.get(), HWLOC_OBJ_CORE);
    const hwloc_obj_type_t type = by_core ? HWLOC_OBJ_CORE : HWLOC_OBJ_PU;
    const long available = hwloc_get_nbobjs_by_type(topology.get(), type);
    if (binding.cores_per_rank > 0 && needed > available)
        fail(ErrorClass::arg, "{} ranks with {} cores each need {} cores, but only {} are allowed", ranks,
             binding.cores_per_rank, needed, available);

    std::vector<Share> shares;
    for (long rank = 0; rank < ranks; ++rank) {
        const long first = rank * available / ranks;
        const long count = by_default ? (rank + 1) * available / ranks - first : std::max(binding.cores_per_rank, 1);
        const Bitmap set(hwloc_bitmap_alloc(), hwloc_bitmap_free);
        for (long index = first; index < first + count; ++index)
            hwloc_bitmap_or(set.get(), set.get(), hwloc_get_obj_by_type(topology.get(), type, index)->cpuset);
        widen(topology, set.get(), enclosing_type(binding.unit));
        shares.push_back(to_share(topology, set.get()));
    }
    return shares;
}

}  // namespace tern::mpiexec
