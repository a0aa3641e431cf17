// Where the members of a group are, and the patterns in which they talk.
//
// Every member works out its own part of a pattern from facts that all of them share, so the parts fit together.
// None of this takes memory in proportion to the group, if its ranks are placed regularly.
#pragma once

#include <optional>
#include <vector>

#include "launch/placement.hpp"
#include "p2p/group.hpp"

namespace tern::coll {

// Which ranks a pattern joins, and how.
enum class Scope {
    flat,      // all of them, with no regard to machines
    machines,  // all of them, in a way that crosses between machines as seldom as it can
    local,     // those on this rank's machine
    leaders,   // the lowest rank of each machine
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

    // Machines if there are any to mind and, where the order of ranks matters, each holds consecutive ones.
    Scope scope(bool any_order = true) const {
        return placement_ && (any_order || consecutive_) ? Scope::machines : Scope::flat;
    }

    // The fastest way to give every rank the reduction of small values.
    const Plan& plan(Scope scope) {
        std::optional<Plan>& plan = scope == Scope::flat ? flat_plan_ : machine_plan_;
        if (!plan) [[unlikely]]
            plan = make_plan(scope);
        return *plan;
    }

private:
    void place(const Group& group);
    std::vector<Round> rounds_for(Scope scope) const;
    Plan make_plan(Scope scope) const;

    int size_;
    int rank_;
    bool shares_memory_ = false;
    bool crowded_ = false;
    bool consecutive_ = true;
    const launch::Placement* placement_ = nullptr;
    launch::Placement::Seat seat_{};
    std::optional<Plan> flat_plan_;
    std::optional<Plan> machine_plan_;
    std::optional<launch::Placement> own_placement_;  // of a group that is not the whole job
};

// The ranks of a flat, local or leaders scope, numbered from zero.
class Team {
public:
    Team(const Geometry& geometry, Scope scope);

    int size() const { return size_; }
    bool shares_memory() const { return scope_ == Scope::local || geometry_.shares_memory(); }
    int own_member() const { return own_member_; }
    int rank_of(int member) const {
        if (scope_ == Scope::flat) return member;
        return geometry_.placement()->rank_at(scope_ == Scope::local
                                                  ? launch::Placement::Seat{geometry_.seat().machine, member}
                                                  : launch::Placement::Seat{member, 0});
    }

private:
    const Geometry& geometry_;
    Scope scope_;
    int size_;
    int own_member_;
};

}  // namespace tern::coll
