#include "coll/geometry.hpp"

#include <algorithm>

#include "coll/patterns.hpp"
#include "launch/job.hpp"

namespace tern::coll {
namespace {

// On a crowded machine a star needs far fewer messages than a butterfly, and hardly more passes through the scheduler.
// Measured on 2 cores: 7.3 against 7.6 us at 8 ranks, 21 against 33 at 16, and 40 against 103 at 32.
constexpr int largest_crowded_butterfly = 4;

void add_butterfly(std::vector<Round>& rounds, const Butterfly& butterfly, int rank) {
    if (butterfly.is_guest()) {
        rounds.push_back({{butterfly.partner()}, {butterfly.partner()}});
        return;
    }
    if (butterfly.is_host()) rounds.push_back({{}, {rank, butterfly.partner()}});
    for (const Butterfly::Dimension& dimension : butterfly.dimensions()) {
        Round round{{}, butterfly.ranks_along(dimension)};
        for (int step = 1; step < dimension.radix; ++step)
            round.targets.push_back(round.operands[(dimension.digit + step) % dimension.radix]);
        rounds.push_back(std::move(round));
    }
    if (butterfly.is_host()) rounds.push_back({{butterfly.partner()}, {}});
}

}  // namespace

Geometry::Geometry(const Group& group) : size_(group.size()), rank_(group.own_rank()) {
    const launch::Job& job = launch::job();
    // Members of several jobs do not know each other's machines.
    for (int rank = 0; rank < (group.is_range() ? 1 : size_); ++rank)
        if (group[rank].job != job.id) return;
    if (job.placement.machine_count() > 1) place(group);
    const int machines = placement_ ? placement_->machine_count() : 1;
    shares_memory_ = machines == 1;
    crowded_ = shares_memory_ && job.crowded;
    if (machines == 1 || machines == size_) {
        placement_ = nullptr;
        return;
    }
    seat_ = placement_->seat_of(rank_);
    for (int machine = 0, next = 0; consecutive_ && machine < machines; ++machine) {
        const int ranks = placement_->ranks_on(machine);
        next += ranks;
        consecutive_ = placement_->rank_at({machine, ranks - 1}) == next - 1;
    }
}

void Geometry::place(const Group& group) {
    const launch::Placement& whole_job = launch::job().placement;
    if (group.is_range() && group.stride() == 1 && size_ == whole_job.rank_count()) {
        placement_ = &whole_job;
        return;
    }
    std::vector<int> numbers(whole_job.machine_count(), -1), machines(size_);
    for (int rank = 0, seen = 0; rank < size_; ++rank) {
        int& number = numbers[whole_job.machine_of(group[rank].rank)];
        if (number < 0) number = seen++;
        machines[rank] = number;
    }
    placement_ = &own_placement_.emplace(launch::Placement::of(machines));
}

std::vector<Round> Geometry::rounds_for(Scope scope) const {
    std::vector<Round> rounds;
    if (scope == Scope::flat && !(crowded_ && size_ > largest_crowded_butterfly)) {
        add_butterfly(rounds, Butterfly(Team(*this, scope), short_radix(*this)), rank_);
        return rounds;
    }
    // Up a tree, among the machines' leaders if there are any, and down again.
    const Tree tree(*this, scope == Scope::flat ? Scope::flat : Scope::local, 0, short_fanout(*this));
    const std::vector<int> family = tree.family();
    if (family.size() > 1) rounds.push_back({{}, family});
    if (tree.parent() != proc_null)
        rounds.push_back({{tree.parent()}, {tree.parent()}});
    else if (scope == Scope::machines)
        add_butterfly(rounds, Butterfly(Team(*this, Scope::leaders), short_radix(*this)), rank_);
    if (family.size() > 1) rounds.push_back({{family.begin() + 1, family.end()}, {}});
    return rounds;
}

Plan Geometry::make_plan(Scope scope) const {
    Plan plan{rounds_for(scope)};
    for (Round& round : plan.rounds) {
        const int operands = static_cast<int>(round.operands.size());
        plan.most_operands = std::max(plan.most_operands, operands);
        for (int i = 0; i < std::min(operands, 32); ++i) round.others |= std::uint32_t{round.operands[i] != rank_} << i;
    }
    return plan;
}

Team::Team(const Geometry& geometry, Scope scope)
    : geometry_(geometry), scope_(scope), size_(geometry.size()), own_member_(geometry.rank()) {
    if (scope == Scope::flat) return;
    const auto [machine, index] = geometry.seat();
    size_ = scope == Scope::local ? geometry.placement()->ranks_on(machine) : geometry.placement()->machine_count();
    own_member_ = scope == Scope::local ? index : machine;
}

}  // namespace tern::coll
