// Where the members of a group are: in which machine, socket and cache group.
//
// Every member works out its own part of a pattern from facts that all of them share, so the parts fit together.
// None of this takes memory in proportion to the group, if its ranks are placed regularly.
//
// A member's *position* is its number when all are listed machine by machine, and by rank within each.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "launch/placement.hpp"
#include "p2p/group.hpp"

namespace tern::coll {

class Geometry;

// Ranks that talk as equals, numbered from zero. Each member stands for a part of the group: for itself, a cache group,
// a socket or a machine.
class Team {
public:
    int size() const { return size_; }
    int own_member() const { return own_member_; }  // whose part holds this rank
    int rank_of(int member) const { return kind_ == Kind::ranks ? member : leader_of(member); }

    bool joins_machines() const { return kind_ == Kind::machines; }

    // -1 if no member's part holds the rank.
    int member_holding(int rank) const { return kind_ == Kind::ranks ? rank : find_part_of(rank); }
    // The first position of a member's part, which may be `size()`. Not for teams of Order::any.
    int position_of(int member) const;

private:
    friend Geometry;

    enum class Kind : std::uint8_t {
        ranks,
        seats,   // of this machine
        places,  // the same in the order of the hardware, from `first_` on
        parts,   // runs of places
        machines,
    };

    int leader_of(int member) const;
    int find_part_of(int rank) const;

    const Geometry* geometry_;
    const int* starts_;  // of parts, and their end
    Kind kind_;
    int size_;
    int own_member_;
    int first_;  // place, or the seat of machines
};

// The teams through which a rank reaches the others, from the nearest outwards. A rank leads its part of a team if it
// is the first member of each team before that.
struct Levels {
    void add(const Team& team) { teams[count++] = team; }

    std::array<Team, 4> teams;
    int count = 0;
};

enum class Scope : bool { group, machine };

// What the ranks that one rank stands for must be.
enum class Order {
    any,
    positions,  // consecutive in position
    ranks,      // consecutive in rank, for an operation that is not commutative
};

// One step of a reduction of whole values: send the value to the targets, then replace it with the reduction of the
// operands' values, in their order. With no operands it stays as it is.
struct Round {
    std::vector<int> targets;
    std::vector<int> operands;
    std::uint32_t others = 0;  // a bit for each of the first 32 operands that is another rank
};

struct Plan {
    std::vector<Round> rounds;
    int most_operands = 0;
};

class Geometry {
public:
    explicit Geometry(const Group& group);
    Geometry(const Geometry&) = delete;
    Geometry& operator=(const Geometry&) = delete;

    int size() const { return size_; }
    int rank() const { return rank_; }

    // All members share a machine that has more ranks than cores. Each step that depends on another then costs a pass
    // through the scheduler, so few wide steps win.
    bool crowded() const { return crowded_; }

    // All members are ranks of this job on this machine.
    bool shares_memory() const { return shares_memory_; }

    // Null unless there are several machines, and one of them has several members.
    const launch::Placement* placement() const { return placement_; }
    launch::Placement::Seat seat() const { return seat_; }

    // Some machine has so many members that messages among them cost more than a copy through shared segments, even
    // for little data. The sizes that this selects come from the model in tests/scale.
    bool has_big_machines() const { return has_big_machines_; }

    // This machine is big, and its members are known to be in several cache groups.
    bool has_cache_groups() const { return !cache_starts_.empty(); }

    bool is_consecutive() const { return !placement_ || placement_->is_consecutive(); }
    int position() const { return first_position_ + seat_.index; }
    int rank_at(int position) const {
        return is_consecutive() ? position : placement_->rank_at(placement_->seat_at(position));
    }

    Team everyone() const { return team(Team::Kind::ranks, size_, rank_); }
    // On this machine. Without a placement, that is everyone.
    Team local_ranks(Order order = Order::any) const;
    // The ranks in one seat, which all machines must have.
    Team machines(int index = 0) const {
        return team(Team::Kind::machines, placement_->machine_count(), seat_.machine, index);
    }

    // Without `minds_hardware`, the ranks of a machine are one team.
    Levels levels(Scope scope, Order order, bool minds_hardware) const {
        Levels levels;
        placement_ || has_cache_groups() ? add_levels(levels, scope, order, minds_hardware) : levels.add(everyone());
        return levels;
    }

    // The fastest way to give every rank the reduction of small values.
    const Plan& plan(Order order) {
        std::optional<Plan>& plan = order == Order::any ? any_order_plan_ : rank_order_plan_;
        if (!plan) [[unlikely]]
            plan = make_plan(order);
        return *plan;
    }

private:
    friend Team;

    void locate(const Group& group);
    Team team(Team::Kind kind, int size, int own_member, int first = 0) const {
        Team team;
        team.geometry_ = this;
        team.starts_ = nullptr;
        team.kind_ = kind;
        team.size_ = size;
        team.own_member_ = own_member;
        team.first_ = first;
        return team;
    }
    Team parts_between(const std::vector<int>& starts, int first_place, int end_place) const;
    void add_levels(Levels& levels, Scope scope, Order order, bool minds_hardware) const;
    Plan make_plan(Order order) const;

    int rank_in_seat(int index) const { return placement_ ? placement_->rank_at({seat_.machine, index}) : index; }
    int seat_in_place(int place) const { return seats_.empty() ? place : seats_[place]; }
    int place_of_seat(int index) const { return places_.empty() ? index : places_[index]; }

    int size_;
    int rank_;
    int local_size_;
    int first_position_ = 0;  // on this machine
    bool shares_memory_ = false;
    bool crowded_ = false;
    bool has_big_machines_ = false;
    const launch::Placement* placement_ = nullptr;
    launch::Placement::Seat seat_;

    // A *place* numbers this machine's members by socket, then by cache group. The first two translate between places
    // and seats, and are empty if those are the same. The others are the first places of parts, and their end.
    std::vector<int> seats_, places_, cache_starts_, socket_starts_;

    std::optional<Plan> any_order_plan_;
    std::optional<Plan> rank_order_plan_;
    std::optional<launch::Placement> own_placement_;  // of a group that is not the whole job
};

}  // namespace tern::coll
