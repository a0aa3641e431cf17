#include "coll/geometry.hpp"

#include <algorithm>
#include <numeric>

#include "coll/patterns.hpp"
#include "launch/job.hpp"

namespace tern::coll {
namespace {

// Fewer ranks reach each other in fewer steps than it takes to go through their leaders.
constexpr int fewest_ranks_of_big_machine = 17;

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

// Up a tree, along a butterfly among the leaders of the outermost level, and down again.
std::vector<Round> rounds_for(const Geometry& geometry, Order order) {
    Levels levels = geometry.levels(Scope::group, order, true);
    const bool is_star = geometry.crowded() && geometry.size() > largest_crowded_butterfly;
    const Team outermost = levels.teams[levels.count - 1];
    if (!is_star) --levels.count;
    const Tree tree(levels, levels.count > 0 ? levels.teams[levels.count - 1].rank_of(0) : geometry.rank(),
                    short_fanouts(geometry));
    const std::vector<int> family = tree.family(geometry.rank());
    std::vector<Round> rounds;
    if (family.size() > 1) rounds.push_back({{}, family});
    if (tree.parent() != proc_null)
        rounds.push_back({{tree.parent()}, {tree.parent()}});
    else if (!is_star)
        add_butterfly(rounds, Butterfly(outermost, short_radix(geometry)), geometry.rank());
    if (family.size() > 1) rounds.push_back({{family.rbegin(), family.rend() - 1}, {}});
    return rounds;
}

// Which of the runs that begin at `starts` holds the place.
int run_holding(std::span<const int> starts, int place) {
    return static_cast<int>(std::ranges::upper_bound(starts, place) - starts.begin()) - 1;
}

}  // namespace

Geometry::Geometry(const Group& group)
    : size_(group.size()), rank_(group.own_rank()), local_size_(size_), seat_{0, rank_} {
    const launch::Job& job = launch::job();
    // Members of several jobs do not know each other's machines.
    if (!within_this_job(group)) return;
    if (job.placement.machine_count() > 1) {
        const bool is_world = is_whole_job(group, job.size);
        placement_ = is_world ? &job.placement : &own_placement_.emplace(placement_of(group, job.placement));
    }
    const int machines = placement_ ? placement_->machine_count() : 1;
    shares_memory_ = machines == 1;
    crowded_ = shares_memory_ && job.crowded;
    if (machines == 1 || machines == size_) {
        placement_ = nullptr;
        own_placement_.reset();
    } else {
        seat_ = placement_->seat_of(rank_);
        local_size_ = placement_->ranks_on(seat_.machine);
        first_position_ = placement_->first_position(seat_.machine);
    }
    const int most_ranks = placement_ ? placement_->most_ranks() : shares_memory_ && !crowded_ ? size_ : 1;
    has_big_machines_ = most_ranks >= fewest_ranks_of_big_machine;
    if (has_big_machines_ && local_size_ >= fewest_ranks_of_big_machine && !job.crowded && !job.locations.empty())
        locate(group);
}

void Geometry::locate(const Group& group) {
    // Each socket and cache group goes by its first seat, so the machine's first rank has the first place.
    const launch::Job& job = launch::job();
    std::vector<launch::Location> found;
    std::vector<std::pair<int, int>> keys;
    for (int index = 0; index < local_size_; ++index) {
        const auto [socket, cache] =
            found.emplace_back(job.locations[job.local_index_of(group[rank_in_seat(index)].rank)]);
        const auto in_socket = std::ranges::find(found, socket, &launch::Location::socket);
        const auto in_cache = std::ranges::find(in_socket, found.end(), cache, &launch::Location::cache);
        keys.emplace_back(in_socket - found.begin(), in_cache - found.begin());
    }
    std::vector<int> seats(local_size_), caches, sockets;
    std::iota(seats.begin(), seats.end(), 0);
    std::ranges::stable_sort(seats, {}, [&](int index) { return keys[index]; });
    for (int place = 0; place < local_size_; ++place) {
        if (place == 0 || keys[seats[place]] != keys[seats[place - 1]]) caches.push_back(place);
        if (place == 0 || keys[seats[place]].first != keys[seats[place - 1]].first) sockets.push_back(place);
    }
    if (caches.size() == 1) return;
    cache_starts_ = std::move(caches);
    socket_starts_ = std::move(sockets);
    cache_starts_.push_back(local_size_);
    socket_starts_.push_back(local_size_);
    if (std::ranges::is_sorted(seats)) return;
    seats_ = std::move(seats);
    places_.resize(local_size_);
    for (int place = 0; place < local_size_; ++place) places_[seats_[place]] = place;
}

Team Geometry::local_ranks(Order order) const {
    if (order == Order::any && !seats_.empty()) return team(Team::Kind::places, local_size_, places_[seat_.index]);
    return placement_ ? team(Team::Kind::seats, local_size_, seat_.index) : everyone();
}

Team Geometry::parts_between(const std::vector<int>& starts, int first_place, int end_place) const {
    const int first = run_holding(starts, first_place), own = run_holding(starts, place_of_seat(seat_.index));
    Team parts = team(Team::Kind::parts, run_holding(starts, end_place) - first, own - first);
    parts.starts_ = &starts[first];
    return parts;
}

void Geometry::add_levels(Levels& levels, Scope scope, Order order, bool minds_hardware) const {
    if (order == Order::ranks && scope == Scope::group && !is_consecutive()) return levels.add(everyone());
    if (minds_hardware && has_cache_groups() && (order == Order::any || seats_.empty())) {
        const int place = place_of_seat(seat_.index);
        const int* cache = &cache_starts_[run_holding(cache_starts_, place)];
        const int* socket = &socket_starts_[run_holding(socket_starts_, place)];
        levels.add(team(Team::Kind::places, cache[1] - cache[0], place - cache[0], cache[0]));
        levels.add(parts_between(cache_starts_, socket[0], socket[1]));
        if (socket_starts_.size() > 2) levels.add(parts_between(socket_starts_, 0, local_size_));
    } else {
        levels.add(local_ranks(order));
    }
    if (placement_ && scope == Scope::group) levels.add(machines());
}

Plan Geometry::make_plan(Order order) const {
    Plan plan{rounds_for(*this, order)};
    for (Round& round : plan.rounds) {
        const int operands = static_cast<int>(round.operands.size());
        plan.most_operands = std::max(plan.most_operands, operands);
        for (int i = 0; i < std::min(operands, 32); ++i) round.others |= std::uint32_t{round.operands[i] != rank_} << i;
    }
    return plan;
}

int Team::position_of(int member) const {
    if (kind_ == Kind::ranks) return member;
    if (kind_ == Kind::machines) return geometry_->placement_->first_position(member);
    return geometry_->first_position_ + (kind_ == Kind::parts ? starts_[member] : first_ + member);
}

int Team::leader_of(int member) const {
    const Geometry& geometry = *geometry_;
    if (kind_ == Kind::machines) return geometry.placement_->rank_at({member, first_});
    if (kind_ == Kind::seats) return geometry.rank_in_seat(member);
    return geometry.rank_in_seat(geometry.seat_in_place(kind_ == Kind::parts ? starts_[member] : first_ + member));
}

int Team::find_part_of(int rank) const {
    const Geometry& geometry = *geometry_;
    const auto [machine, index] =
        geometry.placement_ ? geometry.placement_->seat_of(rank) : launch::Placement::Seat{0, rank};
    if (kind_ == Kind::machines) return machine;
    if (machine != geometry.seat_.machine) return -1;
    if (kind_ == Kind::seats) return index;
    const int place = geometry.place_of_seat(index);
    const int member = kind_ == Kind::parts ? run_holding(std::span(starts_, size_ + 1), place) : place - first_;
    return member >= 0 && member < size_ ? member : -1;
}

}  // namespace tern::coll
