#include "comm/locality.hpp"

#include <algorithm>

#include "comm/agreement.hpp"
#include "comm/collectives.hpp"
#include "comm/constructors.hpp"
#include "comm/hardware.hpp"
#include "comm/process_sets.hpp"
#include "launch/job.hpp"

namespace tern {
namespace {

constexpr std::string_view resource_key = "mpi_hw_resource_type";
constexpr std::string_view shared_memory = "mpi_shared_memory";

Color color_in_job(std::uint32_t job, int number) { return Color{job} << 31 | number; }

// Only the ranks of one job share memory.
Color machine_color() { return color_in_job(launch::job().id, launch::job().machine); }

// A later step in splitting `whole`. If that has trouble, some members may not have got as far as `part`.
Ref<Communicator> split_further(Communicator& part, const Communicator& whole, Color color, int key) {
    part.serve(whole);
    return split_by_color(part, color, key);
}

// Each machine splits its own members, unless some color spans machines. A process that takes part with
// MPI_UNDEFINED cannot know whether one does, so all vote, which also makes them wait for each other.
Ref<Communicator> split_machines(Communicator& comm, Color color, int key, bool spans_machines = false) {
    if (comm.is_inter()) return split_by_color(comm, color, key);
    const Ref<Group> local = include_ranks(comm.group(), ranks_on_this_machine(comm.group(), launch::job().placement));
    if (local->size() == comm.size()) return split_by_color(comm, color, key);
    coll::run_allreduce(&spans_machines, bytes_of(spans_machines), predefined(PredefinedOp::bor), comm,
                        coll::Form::internal);
    if (spans_machines) return split_by_color(comm, color, key);
    return split_further(*comm.derive(agree_on_id(comm, next_local_label(comm), *local), local), comm, color, key);
}

// The first split is by machine or by process set, and the second by a part of the machine.
Ref<Communicator> split_guided(Communicator& comm, SplitType type, int key, const Info* info) {
    const auto resource = info ? info->get(resource_key) : std::nullopt;
    const auto set_name = info && type == SplitType::resource_guided ? info->get("mpi_pset_name") : std::nullopt;
    if (resource && set_name) fail(ErrorClass::info, "the info has both mpi_hw_resource_type and mpi_pset_name");
    const Ref<Group> set = set_name ? find_process_set(*set_name) : Ref<Group>();
    const Color color = resource ? machine_color() : set ? color_in_job((*set)[0].job, (*set)[0].rank) : no_color;
    const Ref<Communicator> whole = split_machines(comm, color, key, set && set->size() > 1);
    if (!whole) return {};
    const bool divides = resource && *resource != shared_memory;
    return split_further(*whole, comm, divides ? hardware_part(*resource).value_or(no_color) : 0, 0);
}

// The largest kind of part that holds fewer than all processes.
Ref<Communicator> split_unguided(Communicator& comm, int key, Info* info) {
    const Ref<Communicator> machine = split_machines(comm, machine_color(), key);
    const auto named = [info](Ref<Communicator> part, std::string_view type) {
        if (part && info) info->set(resource_key, type);
        return part;
    };
    if (machine->size() < comm.size()) return named(machine, shared_memory);
    for (const HardwareLevel& level : hardware_levels()) {
        const Ref<Communicator> part = split_further(*machine, comm, level.part.value_or(no_color), 0);
        if (!part || part->size() < comm.size()) return named(part, level.type);
    }
    return {};
}

Ref<Communicator> part_of_type(Communicator& comm, SplitType type, int key, Info* info) {
    switch (type) {
        case SplitType::none: return split_machines(comm, no_color, key);
        case SplitType::shared: return split_machines(comm, machine_color(), key);
        case SplitType::hardware_unguided: return split_unguided(comm.as_intra(), key, info);
        case SplitType::hardware_guided:
        case SplitType::resource_guided: return split_guided(comm, type, key, info);
    }
    __builtin_unreachable();
}

}  // namespace

Ref<Communicator> split_by_type(Communicator& comm, SplitType type, int key, Info* info) {
    Ref<Communicator> part = part_of_type(comm, type, key, info);
    if (part) part->hints.update(info);
    return part;
}

}  // namespace tern
