// What this process knows of the ranks of a window. A Target is made at its first use, and stays at its address until
// the window is freed.
#pragma once

#include <list>
#include <memory>

#include "rma/client.hpp"
#include "rma/directory.hpp"

namespace tern {

// A lock that this process holds on a target, or waits for.
struct Hold {
    Claim claim;
    bool granted;
    bool in_table;  // not if it was asserted that nobody contends, nor if its range is empty
};

struct Target {
    bool on_this_machine() const { return part != nullptr; }

    // An access that passes these needs no other check.
    int rank = 0;
    bool open = false;       // by a whole-window lock, or by a post that has arrived
    bool announced = false;  // see UpdateGuard
    std::byte* base = nullptr;
    Count mapped_size = 0;  // zero until the memory is mapped, and while there is an inspector
    Bounds bounds;

    bool knows_bounds = true;
    bool locked_for_all = false;  // by MPI_Win_lock_all
    bool used_for_all = false;    // in that epoch, and it is on another machine
    bool queried = false;         // by MPI_Win_shared_query
    const Part* part = nullptr;
    Ref<transport::View> view;
    LockTable locks;
    std::vector<Hold> holds;  // one on the whole window, or any number of ranges
    // Those that are granted, numbered as in `holds`. The first is left out: most often it is the only one.
    std::unique_ptr<ClaimIndex> later_holds;
    Request* post = nullptr;  // its receive, between MPI_Win_start and MPI_Win_complete
    std::unique_ptr<Client> client;
};

class Targets {
public:
    explicit Targets(int own_rank);
    Targets(const Targets&) = delete;
    Targets& operator=(const Targets&) = delete;

    Target& own() const { return *own_; }

    // Null for a rank that has not been used, and for proc_null.
    Target* find(int rank) const {
        std::size_t at = home_of(rank);
        if (table_[at]->rank == rank) [[likely]]
            return table_[at];
        while (table_[at] != own_ && table_[at]->rank != rank) at = after(at, rank);
        return table_[at]->rank == rank ? table_[at] : nullptr;
    }

    Target& operator[](int rank) {
        Target* target = find(rank);
        return target ? *target : add(rank);
    }

    // In the order of first use. Others may be added meanwhile.
    std::list<Target>& known() { return known_; }
    const std::list<Target>& known() const { return known_; }

    std::size_t bytes_on_heap() const { return known_.size() * sizeof(Target) + table_.size() * sizeof(void*); }

    Directory directory;
    // Whether all ranks have those of this one. If not, a rank on another machine must be asked.
    bool equal_units = false;
    bool equal_bounds = false;

private:
    // The high bits of a product, since a machine's ranks share their low bits when they are dealt round-robin.
    std::size_t hash(int rank, std::uint32_t mixer) const { return static_cast<std::uint32_t>(rank) * mixer >> shift_; }
    // The mixers are 2^32 over the golden ratio and over the root of two. Ranks at a distance that crowds them under
    // the first are parted by the second.
    std::size_t home_of(int rank) const { return hash(rank, 0x9e3779b9); }
    std::size_t after(std::size_t at, int rank) const {
        return (at + (hash(rank, 0xb504f333) | 1)) & (table_.size() - 1);
    }

    Target& add(int rank);
    void enter(Target& target);
    void rebuild_table();

    std::list<Target> known_;
    Target* own_;
    // By double hashing. Its size is a power of two, and it is never full. A free place holds `own_`, which saves the
    // fast paths a test.
    std::vector<Target*> table_;
    int shift_ = 0;
};

}  // namespace tern
