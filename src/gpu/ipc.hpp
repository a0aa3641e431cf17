// Lets a process copy straight from the device memory of another on its machine.
//
// Mapping an allocation takes as long as copying many megabytes, so mappings are kept. They are found by the
// allocation's id, never by its address, which the next allocation may have again. A mapping keeps freed memory
// occupied, so the owner begins a new epoch when it finds any freed, and mappings of earlier epochs are closed.
#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "gpu/memory.hpp"

namespace tern::gpu {

// Where a send's data lies: one run, repeated in up to three dimensions.
struct SharedRegion {
    struct Repetition {
        Count count = 1;
        Aint stride = 0;
    };

    driver::SharedHandle handle;
    std::uint64_t allocation;
    std::uint64_t epoch;
    Run first;                  // within the allocation
    Repetition repetitions[3];  // from the outermost in
};

// Nothing for managed, pooled and virtual memory, and for an irregular layout.
std::optional<SharedRegion> share(const Buffer& buffer, const Region& region);

// Copies the start of another process's data. Returns false if that cannot be mapped.
bool try_copy(ProcessId owner, const SharedRegion& from, const Region& to, Count bytes);

// Those of one context, which must be current. The lock is held for as long as one is used.
class Mappings {
public:
    std::byte* find_or_map(ProcessId owner, const SharedRegion& region);

    std::mutex mutex;

private:
    struct Mapping {
        ProcessId owner;
        std::uint64_t allocation;
        std::uint64_t epoch;
        std::byte* base;
    };

    void close_before(ProcessId owner, std::uint64_t epoch);

    std::vector<Mapping> open_;  // the one used last is last
};

}  // namespace tern::gpu
