#include "tool/summary/ledger.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "comm/communicator.hpp"
#include "engine/engine.hpp"
#include "gpu/memory.hpp"
#include "launch/job.hpp"
#include "rma/window.hpp"
#include "survey/code_place.hpp"
#include "survey/footprint.hpp"
#include "survey/procfs.hpp"
#include "tool/trace/tracer.hpp"
#include "transport/shared_segment.hpp"

namespace tern::tool {
namespace {

// Objects on the heap are written as they are made.
MemoryUse on_heap(std::size_t bytes) { return {static_cast<Count>(bytes), static_cast<Count>(bytes)}; }

template <class Item>
std::size_t bytes_in(const std::vector<Item>& items) {
    return items.capacity() * sizeof(Item);
}

std::size_t layout_memory(const Loop& loop, std::set<const Body*>& counted) {
    const Body* body = loop.body.get();
    if (!body || !counted.insert(body).second) return 0;
    std::size_t bytes = sizeof *body + bytes_in(body->blocks) + bytes_in(body->loops) + bytes_in(body->starts);
    for (const Loop& inner : body->loops) bytes += layout_memory(inner, counted);
    return bytes;
}

std::size_t datatype_memory() {
    std::size_t bytes = 0;
    std::set<const Body*> counted;
    Datatype::for_each([&](const Datatype& type) {
        const Recipe& recipe = type.recipe();
        bytes += sizeof type + bytes_in(recipe.arguments) + bytes_in(recipe.types) +
                 layout_memory(type.typemap().layout, counted) + layout_memory(type.tiling(), counted);
        for (const Recipe::Argument& argument : recipe.arguments) bytes += bytes_in(argument.values);
    });
    return bytes;
}

std::size_t communicator_memory() {
    std::size_t bytes = 0;
    std::set<const Group*> groups;
    Communicator::for_each([&](const Communicator& communicator) {
        bytes += sizeof communicator;
        groups.insert({&communicator.group(), &communicator.remote_group()});
    });
    Group::for_each([&](const Group& group) { groups.insert(&group); });
    for (const Group* group : groups) bytes += group->bytes_kept();
    return bytes;
}

// Of whole pages, whichever process has touched them.
MemoryUse use_of_pages(std::span<std::byte> memory) {
    const Count page = getpagesize();
    std::vector<unsigned char> pages(memory.size() / page);
    if (mincore(memory.data(), memory.size(), pages.data()) != 0) return {};
    return {std::ssize(memory),
            page * std::count_if(pages.begin(), pages.end(), [](unsigned char flags) { return flags & 1; })};
}

// The part of a mapping that lies in the ranges. A library's lies there whole or not at all.
MemoryUse use_within(const survey::Mapping& mapping, const std::vector<survey::AddressRange>& ranges) {
    MemoryUse use;
    for (const survey::AddressRange& range : ranges) {
        const std::uintptr_t begin = std::max(range.begin, mapping.begin),
                             end = std::min(range.end, mapping.begin + mapping.size);
        if (begin >= end) continue;
        if (mapping.inode != 0) return {mapping.size, mapping.proportional};
        use += use_of_pages({displace(nullptr, static_cast<Aint>(begin)), end - begin});
    }
    return use;
}

bool holds_mailboxes(const survey::Mapping& mapping) {
    bool found = false;
    engine.for_each_shard([&](const Shard& shard) {
        found |= reinterpret_cast<std::uintptr_t>(shard.transport.own_mailbox()) - mapping.begin <
                 static_cast<std::uintptr_t>(mapping.size);
    });
    return found;
}

MemoryUse window_memory() {
    MemoryUse use;
    for (const std::span<std::byte> arena : transport::SharedHeap::arenas_of_all()) use += use_of_pages(arena);
    Window::for_each([&](const Window& window) { use += on_heap(sizeof window + window.targets.bytes_on_heap()); });
    return use;
}

}  // namespace

Count unexpected_memory() {
    std::size_t bytes = 0;
    engine.for_each_unexpected([&](const Message& message) { bytes += sizeof message + message.head_size; });
    return static_cast<Count>(bytes);
}

Ledger Ledger::measure() {
    const ErrnoKeeper keeper;
    Ledger ledger;
    const auto network =
        survey::network_footprint ? survey::network_footprint->ranges() : std::vector<survey::AddressRange>();
    for (const survey::Mapping& mapping : survey::read_mappings("/proc/self/smaps")) {
        ledger.process += mapping.proportional;
        if (holds_mailboxes(mapping))
            ledger[Purpose::rings] += {mapping.size / launch::job().local_size, mapping.proportional};
        else if (survey::CodePlace{mapping.path}.is_inside_mpi())
            ledger[Purpose::code] += {mapping.size, mapping.proportional};
        else
            ledger[Purpose::network] += use_within(mapping, network);
    }
    for (const std::span<std::byte> segment : transport::SharedSegment::all_own())
        ledger[Purpose::rings] += use_of_pages(segment);
    ledger[Purpose::queues] = on_heap(Request::slot_count() * sizeof(Request) + unexpected_memory());
    ledger[Purpose::datatypes] = on_heap(datatype_memory());
    ledger[Purpose::communicators] = on_heap(communicator_memory());
    ledger[Purpose::windows] = window_memory();
    ledger[Purpose::trace] = on_heap(trace_memory());
    const gpu::Holdings for_gpus = gpu::holdings();
    ledger[Purpose::pinned] = {for_gpus.pinned, for_gpus.pinned};
    ledger[Purpose::device] = {for_gpus.device, 0};
    return ledger;
}

}  // namespace tern::tool
