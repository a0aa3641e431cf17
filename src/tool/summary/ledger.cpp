#include "tool/summary/ledger.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <set>

#include "comm/communicator.hpp"
#include "launch/job.hpp"
#include "p2p/match_queues.hpp"
#include "rma/window.hpp"
#include "survey/code_place.hpp"
#include "survey/procfs.hpp"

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
    for (const Group* group : groups)
        bytes += sizeof *group + (group->is_range() ? 0 : group->size() * sizeof(ProcessId));
    return bytes;
}

// Each rank counts its own arenas, whoever has touched them.
MemoryUse window_memory() {
    const auto page = static_cast<std::size_t>(getpagesize());
    MemoryUse use;
    for (const std::span<std::byte> arena : shareable_arenas()) {
        std::vector<unsigned char> pages(arena.size() / page);
        if (mincore(arena.data(), arena.size(), pages.data()) != 0) pages.clear();
        const Count resident = std::count_if(pages.begin(), pages.end(), [](unsigned char flags) { return flags & 1; });
        use += {std::ssize(arena), resident * static_cast<Count>(page)};
    }
    Window::for_each([&](const Window& window) { use += on_heap(sizeof window + bytes_in(window.targets)); });
    return use;
}

}  // namespace

Count unexpected_memory() {
    std::size_t bytes = 0;
    unexpected_messages.for_each([&](const Message& message) { bytes += sizeof message + message.head_size; });
    return static_cast<Count>(bytes);
}

Ledger Ledger::measure() {
    const ErrnoKeeper keeper;
    Ledger ledger;
    for (const survey::Mapping& mapping : survey::read_mappings("/proc/self/smaps")) {
        ledger.process += mapping.proportional;
        if (mapping.path == survey::node_memory_path && mapping.offset == 0)
            ledger[Purpose::rings] += {mapping.size / launch::job().local_size, mapping.proportional};
        else if (survey::CodePlace{mapping.path}.is_inside_mpi())
            ledger[Purpose::code] += {mapping.size, mapping.proportional};
    }
    ledger[Purpose::queues] = on_heap(Request::slot_count() * sizeof(Request) + unexpected_memory());
    ledger[Purpose::datatypes] = on_heap(datatype_memory());
    ledger[Purpose::communicators] = on_heap(communicator_memory());
    ledger[Purpose::windows] = window_memory();
    return ledger;
}

}  // namespace tern::tool
