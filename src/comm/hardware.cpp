#include "comm/hardware.hpp"

#include <dlfcn.h>
#include <hwloc.h>
#include <unistd.h>

#include <memory>

#include "base/error.hpp"
#include "base/system.hpp"
#include "gpu/presence.hpp"

namespace tern {
namespace {

constexpr std::string_view hwloc_prefix = "hwloc://";

void* hwloc_function(const char* name) {
    static void* const library = [] {
        const gpu::LoadingOwnLibraries loading;
        void* opened = dlopen("libhwloc.so.15", RTLD_NOW | RTLD_LOCAL);
        if (!opened)
            fail(ErrorClass::other, "questions about the hardware need hwloc 2: {}", std::string_view(dlerror()));
        return opened;
    }();
    return dlsym(library, name);
}

#define HWLOC(name) reinterpret_cast<decltype(&hwloc_##name)>(hwloc_function("hwloc_" #name))

// hwloc's plug-ins would load graphics and XML libraries, and only a variable turns them off. Unlike setenv, pointing
// `environ` at a copy that is never freed is safe while other threads read the environment.
int init_without_plugins(hwloc_topology_t& topology) {
    const auto init = HWLOC(topology_init);
    static auto& extended = *new std::vector<char*>;
    extended = {const_cast<char*>("HWLOC_PLUGINS_PATH=")};
    for (char** variable = environ; variable && *variable; ++variable) extended.push_back(*variable);
    extended.push_back(nullptr);
    char** const original = std::exchange(environ, extended.data());
    const int status = init(&topology);
    environ = original;
    return status;
}

hwloc_topology_t machine_layout() {
    static hwloc_topology_t layout = [] {
        hwloc_topology_t topology = nullptr;
        if (init_without_plugins(topology) != 0) fail_with_errno(ErrorClass::other, "cannot start hwloc");
        // Ranks in different cgroups must number the parts alike. The x86 component would move the thread around.
        HWLOC(topology_set_flags)(topology, HWLOC_TOPOLOGY_FLAG_INCLUDE_DISALLOWED);
        HWLOC(topology_set_components)(topology, HWLOC_TOPOLOGY_COMPONENTS_FLAG_BLACKLIST, "x86");
        if (HWLOC(topology_load)(topology) != 0)
            fail_with_errno(ErrorClass::other, "hwloc cannot read this machine's layout");
        return topology;
    }();
    return layout;
}

std::optional<int> part_at_depth(int depth) {
    const std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)> binding(HWLOC(bitmap_alloc)(),
                                                                                HWLOC(bitmap_free));
    if (HWLOC(get_cpubind)(machine_layout(), binding.get(), HWLOC_CPUBIND_THREAD) != 0)
        fail_with_errno(ErrorClass::other, "cannot read this thread's binding");
    const auto is_included = HWLOC(bitmap_isincluded);
    for (hwloc_obj_t part = HWLOC(get_obj_by_depth)(machine_layout(), depth, 0); part; part = part->next_cousin)
        if (is_included(binding.get(), part->cpuset)) return part->logical_index;
    return {};
}

HardwareLevel level_at_depth(int depth) {
    const hwloc_obj_type_t type = HWLOC(get_depth_type)(machine_layout(), depth);
    return {std::string(hwloc_prefix) + HWLOC(obj_type_string)(type), part_at_depth(depth)};
}

}  // namespace

std::vector<HardwareLevel> hardware_levels() {
    const ErrnoKeeper keeper;
    std::vector<HardwareLevel> levels(HWLOC(topology_get_depth)(machine_layout()));
    for (int depth = 0; depth < std::ssize(levels); ++depth) levels[depth] = level_at_depth(depth);
    return levels;
}

std::optional<int> hardware_part(std::string_view type) {
    const ErrnoKeeper keeper;
    if (type.starts_with(hwloc_prefix)) type.remove_prefix(hwloc_prefix.size());
    if (type == "hwthread") type = "PU";  // as MPICH and Open MPI call it
    int depth = 0;
    if (HWLOC(type_sscanf_as_depth)(std::string(type).c_str(), nullptr, machine_layout(), &depth) != 0) return {};
    return part_at_depth(depth);
}

Ref<Info> describe_hardware() {
    const ErrnoKeeper keeper;
    std::vector<HardwareLevel> levels = hardware_levels();
    levels.push_back(level_at_depth(HWLOC_TYPE_DEPTH_NUMANODE));
    Ref<Info> info = make<Info>();
    for (const HardwareLevel& level : levels) info->set(level.type, level.part ? "true" : "false");
    return info;
}

}  // namespace tern
