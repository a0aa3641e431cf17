#include "mpiexec/topology.hpp"

#include <hwloc.h>
#include <unistd.h>

#include <memory>
#include <utility>

#include "base/error.hpp"

namespace tern::mpiexec {
namespace {

using Topology = std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)>;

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

// Memory is no ancestor of a processor, but hangs beside one. The nearest counts, and not a machine-wide tier.
int numa_node_of(const hwloc_obj* object) {
    while (object->parent && !object->memory_first_child) object = object->parent;
    while (object->memory_first_child) object = object->memory_first_child;
    return static_cast<int>(object->logical_index);
}

}  // namespace

// A level that the machine does not report goes by its neighbour.
std::vector<Processor> read_topology() {
    const Topology topology = load_topology();
    std::vector<Processor> processors;
    for (hwloc_obj_t each = nullptr; (each = hwloc_get_next_obj_by_type(topology.get(), HWLOC_OBJ_PU, each));) {
        Processor& processor = processors.emplace_back(Processor{static_cast<int>(each->os_index)});
        const auto set = [&](Unit unit, int number) { processor.units[static_cast<int>(unit)] = number; };
        const auto find = [&](Unit unit, hwloc_obj_type_t type, Unit otherwise) {
            const hwloc_obj* holder = hwloc_get_ancestor_obj_by_type(topology.get(), type, each);
            set(unit, holder ? static_cast<int>(holder->logical_index) : processor.number_of(otherwise));
        };
        set(Unit::hardware_thread, static_cast<int>(each->logical_index));
        set(Unit::numa_node, numa_node_of(each));
        find(Unit::core, HWLOC_OBJ_CORE, Unit::hardware_thread);
        find(Unit::l1_cache, HWLOC_OBJ_L1CACHE, Unit::core);
        find(Unit::l2_cache, HWLOC_OBJ_L2CACHE, Unit::core);
        find(Unit::package, HWLOC_OBJ_PACKAGE, Unit::machine);
        find(Unit::l3_cache, HWLOC_OBJ_L3CACHE, Unit::package);
    }
    return processors;
}

std::vector<Processors> units_in(Processors processors, Unit unit) {
    std::vector<Processors> units;
    for (std::size_t first = 0, end = 1; end <= processors.size(); ++end) {
        if (end < processors.size() && processors[end].number_of(unit) == processors[first].number_of(unit)) continue;
        units.push_back(processors.subspan(first, end - first));
        first = end;
    }
    return units;
}

}  // namespace tern::mpiexec
