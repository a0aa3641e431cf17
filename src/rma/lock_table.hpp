// The locks on one rank's part of a window, in memory that the ranks of its machine share. Each works on the table
// itself, and the owner does so for ranks on other machines. Nothing here waits or sends.
//
// A request is granted when it conflicts with no holder and with no earlier waiter; a whole-window lock is the widest
// range. Waiters and the holders of the whole window stand in one queue, in the order of their arrival, which is no
// longer than there are threads. The ranges that are held can be many, and lie in a tree.
//
// So that ranks do not fight over the queue's cache line, the window is also cut into zones. A range within one zone
// is noted there alone, as long as no entry of the queue or the tree touches that zone. Such an entry first moves the
// zone's holders into the tree.
#pragma once

#include <vector>

#include "rma/atomics.hpp"
#include "rma/claims.hpp"
#include "rma/memory.hpp"

namespace tern {

// Who asks for a lock, and the tag under which it expects the answer.
struct Applicant {
    int rank;
    int ticket;
    bool waits;      // or else it only tries
    bool overtakes;  // it waits only for holders, since the waiters may be waiting for it
};

enum class Answer : std::uint8_t { granted, queued, busy, no_room };

struct LockEntry {
    Claim claim() const { return {begin, end, type}; }

    Aint begin;
    Aint end;
    LockType type;
    bool overtakes;
    int holders;  // shared claims on the whole window are counted together; zero for a waiter
    int rank;
    int ticket;
};

// The shared words of one rank's part of a window. They start as zeros.
struct Control {
    UpdateGuard updates;
    Latch queueing;  // guards the rest
    int length;
    int capacity;             // once the queue has moved
    transport::Place moved;   // where the queue is, if it has outgrown `first_entries`
    transport::Place ranges;  // the zones and the tree, made for the first range
    LockEntry first_entries[3];
};
static_assert(sizeof(Control) == transport::SharedHeap::quantum);

// One process's way to a table. Whoever finds a table too small enlarges it with memory of its own, and keeps that
// until the window is freed.
class LockTable {
public:
    static constexpr int most_entries = 1 << 18;

    LockTable() = default;
    LockTable(Control& control, Count window_size);

    // False for a table on another machine.
    explicit operator bool() const { return control_ != nullptr; }
    Control& control() const { return *control_; }

    Answer acquire(const Claim& claim, const Applicant& applicant);

    // Gives the waiters that have got their locks, and must be told.
    std::vector<Applicant> release(const Claim& claim);

    // The same for a whole-window lock that has nothing to do with any other. They tell whether that was so.
    bool acquire_alone(LockType type) const {
        const Latched latched(control_->queueing);
        if (control_->length != 0 || (control_->moved | control_->ranges) != 0) return false;
        control_->first_entries[0] = {0, Claim::everything, type, false, 1};
        control_->length = 1;
        return true;
    }
    bool release_alone() const {
        const Latched latched(control_->queueing);
        if (control_->length != 1 || (control_->moved | control_->ranges) != 0) return false;
        control_->length = --control_->first_entries[0].holders > 0 ? 1 : 0;
        return true;
    }

    int ranges_in_tree() const;
    bool has(const Latch& latch) const;

private:
    struct Zone;
    struct Ranges;

    std::span<Zone> zones_of(const Claim& claim) const;
    void find_ranges(bool wanted);
    std::span<LockEntry> queue() const;
    ClaimNode* nodes() const;
    ClaimTree tree() const;
    bool enter_zones(const Claim& claim);
    bool reserve(int zone_holders);
    template <class Item>
    void enlarge(std::span<Item> items, int wanted, transport::Place& place, int& capacity);
    void unqueue(LockEntry& entry);
    void leave_zones(const Claim& claim);
    bool can_grant(const LockEntry& waiter) const;
    bool grant(LockEntry& waiter);
    bool remove_holder(const Claim& claim);
    LockEntry* whole_holder() const;
    transport::Place allocate(Count bytes);

    Control* control_ = nullptr;
    Ranges* ranges_ = nullptr;
    mutable transport::Place nodes_place_ = 0;  // where the tree's nodes were last found
    mutable ClaimNode* nodes_ = nullptr;
    int zone_shift_ = 0;
    std::vector<WindowMemory> lent_;
};

}  // namespace tern
