// Tern's memory in this process, by purpose. It is measured when it is asked for, so allocating pays nothing for it.
// What processes share is divided among them: the sum over a machine's ranks counts each page once.
#pragma once

#include <array>

#include "base/types.hpp"
#include "tool/name_and_help.hpp"

namespace tern::tool {

enum class Purpose { code, rings, queues, datatypes, communicators, windows, trace, network, pinned, device };

inline constexpr NameAndHelp purposes[] = {
    {"code", "the library's code and static data"},
    {"rings", "the rings in shared memory"},
    {"queues", "requests and unexpected messages"},
    {"datatypes", "datatypes"},
    {"communicators", "communicators and their groups"},
    {"windows", "windows and MPI_Alloc_mem, with padding"},
    {"trace", "trace buffers"},
    {"network", "libfabric, its libraries and the network's buffers"},
    {"pinned", "the pinned buffers through which GPU memory is copied"},
    {"device", "scratch memory on GPUs, which is never resident on the host"},
};

struct MemoryUse {
    Count reserved = 0;  // address space
    Count resident = 0;

    void operator+=(const MemoryUse& other) {
        reserved += other.reserved;
        resident += other.resident;
    }
    void serialise(auto& archive) { archive(reserved, resident); }
};

struct Ledger {
    std::array<MemoryUse, std::size(purposes)> uses;
    Count process = 0;  // the kernel's proportional set size, which includes the program's own memory

    static Ledger measure();

    MemoryUse& operator[](Purpose purpose) { return uses[static_cast<int>(purpose)]; }
    void serialise(auto& archive) {
        for (MemoryUse& use : uses) archive(use);
        archive(process);
    }
};

// The bytes that unexpected messages take.
Count unexpected_memory();

}  // namespace tern::tool
