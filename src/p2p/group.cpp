#include "p2p/group.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <numeric>

#include "p2p/lattice.hpp"

namespace tern {
namespace {

constexpr int longest_scanned_group = 32;

// A shorter list takes less memory than a formula.
constexpr int shortest_formula = 17;
// Bounds the cost of a look-up in a group that was made from a group that was made from a group, and so on.
constexpr std::size_t most_maps = 8;

// Programs may name MPI_GROUP_EMPTY before they have made any group.
[[maybe_unused]] const Group& empty_group_at_load = Group::empty();

// Zero unless the members are evenly spaced ranks of one job.
template <class MemberAt>
int common_stride(int size, MemberAt member_at) {
    if (size == 1) return 1;
    ProcessId previous = member_at(0);
    const int stride = member_at(1).rank - previous.rank;
    for (int rank = 1; rank < size; ++rank) {
        const ProcessId member = member_at(rank);
        if (member.job != previous.job || member.rank - previous.rank != stride) return 0;
        previous = member;
    }
    return stride;
}

std::optional<Lattice> lattice_of(std::span<const ProcessId> members) {
    std::vector<int> ranks;
    ranks.reserve(members.size());
    for (const ProcessId member : members) {
        if (member.job != members[0].job) return {};
        ranks.push_back(member.rank);
    }
    return Lattice::find(ranks);
}

}  // namespace

struct Group::Formula {
    static constexpr int recent_bits = 5;

    // Each map gives an index of the one before it, and the first gives a rank in the job.
    std::vector<std::shared_ptr<const RankMap>> maps;
    // Spares the divisions for frequent peers. An entry holds a rank plus one, and below that its rank in the job.
    // Threads on several shards share them; each is whole in itself, so relaxed order is enough.
    std::array<std::atomic<std::uint64_t>, 1 << recent_bits> recent{};
};

Group::Group(ProcessId first, int size, int stride) : first_(first), size_(size), stride_(stride) {}
Group::~Group() = default;

Group& Group::empty() {
    if (!find(empty_slot)) (new Group({}, 0, 1))->predefine(empty_slot);
    return *find(empty_slot);
}

Ref<Group> Group::range(ProcessId first, int size, int stride) {
    return size == 0 ? &empty() : new Group(first, size, size == 1 ? 1 : stride);
}

Ref<Group> Group::of(std::vector<ProcessId> members) {
    if (members.empty()) return empty();
    const int size = static_cast<int>(members.size());
    Ref<Group> group = new Group(members[0], size, common_stride(size, [&](int rank) { return members[rank]; }));
    if (group->is_range()) return group;
    if (const auto lattice = size >= shortest_formula ? lattice_of(members) : std::nullopt) {
        group->formula_ = std::make_unique<Formula>();
        group->formula_->maps = {std::make_shared<Lattice>(*lattice)};
    } else {
        group->members_ = std::move(members);
    }
    return group;
}

Ref<Group> Group::select(std::shared_ptr<const RankMap> ranks) const {
    const int size = ranks->size();
    const auto member_at = [&](int rank) { return (*this)[ranks->at(rank)]; };
    if (const int stride = common_stride(size, member_at)) return range(member_at(0), size, stride);
    if (size < shortest_formula || is_list() || (formula_ && formula_->maps.size() == most_maps)) {
        std::vector<ProcessId> members(size);
        for (int rank = 0; rank < size; ++rank) members[rank] = member_at(rank);
        return of(std::move(members));
    }
    Ref<Group> group = new Group(member_at(0), size, 0);
    group->formula_ = std::make_unique<Formula>();
    auto& maps = group->formula_->maps;
    if (formula_)
        maps = formula_->maps;
    else if (first_.rank != 0 || stride_ != 1)
        maps = {std::make_shared<Lattice>(first_.rank, size_, stride_)};
    maps.push_back(std::move(ranks));
    return group;
}

ProcessId Group::computed_member(int rank) const {
    const auto tag = static_cast<std::uint32_t>(rank) + 1;
    // The golden ratio spreads the neighbours in a grid, whose distances are often powers of two.
    std::atomic<std::uint64_t>& recent = formula_->recent[tag * 0x9e3779b9 >> (32 - Formula::recent_bits)];
    const std::uint64_t entry = recent.load(std::memory_order_relaxed);
    if (entry >> 32 == tag) return {first_.job, static_cast<int>(static_cast<std::uint32_t>(entry))};
    for (auto map = formula_->maps.rbegin(); map != formula_->maps.rend(); ++map) rank = (*map)->at(rank);
    recent.store(std::uint64_t{tag} << 32 | static_cast<std::uint32_t>(rank), std::memory_order_relaxed);
    return {first_.job, rank};
}

std::size_t Group::bytes_kept() const {
    return sizeof *this + members_.size() * sizeof(ProcessId) + (formula_ ? sizeof(Formula) : 0);
}

int Group::rank_of(ProcessId process) const {
    if (is_range()) {
        const int distance = process.rank - first_.rank;
        const int rank = distance / stride_;
        return process.job == first_.job && distance % stride_ == 0 && rank >= 0 && rank < size_ ? rank : undefined;
    }
    if (formula_) {
        int rank = process.job == first_.job ? process.rank : undefined;
        for (const auto& map : formula_->maps)
            if (rank != undefined) rank = map->index_of(rank);
        return rank;
    }
    if (size_ <= longest_scanned_group) {
        const auto found = std::find(members_.begin(), members_.end(), process);
        return found == members_.end() ? undefined : static_cast<int>(found - members_.begin());
    }
    std::vector<int>& ranks = ranks_by_process_;
    if (ranks.empty()) {
        ranks.resize(size_);
        std::iota(ranks.begin(), ranks.end(), 0);
        std::sort(ranks.begin(), ranks.end(), [&](int a, int b) { return members_[a].key() < members_[b].key(); });
    }
    const auto found = std::partition_point(ranks.begin(), ranks.end(),
                                            [&](int rank) { return members_[rank].key() < process.key(); });
    return found != ranks.end() && members_[*found] == process ? *found : undefined;
}

bool within_this_job(const Group& group) {
    for (int rank = 0; rank < (group.is_list() ? group.size() : 1); ++rank)
        if (group[rank].job != this_process().job) return false;
    return true;
}

bool is_whole_job(const Group& group, int job_size) {
    return group.is_range() && group.stride() == 1 && group.size() == job_size;
}

std::vector<int> ranks_on_this_machine(const Group& group, const launch::Placement& job) {
    const ProcessId own = this_process();
    const int machine = job.machine_of(own.rank), seats = job.ranks_on(machine);
    std::vector<int> ranks;
    if (!group.is_list() && group.size() > seats) {
        for (int seat = 0; seat < seats; ++seat)
            if (const int rank = group.rank_of({own.job, job.rank_at({machine, seat})}); rank != undefined)
                ranks.push_back(rank);
        std::ranges::sort(ranks);
    } else {
        for (int rank = 0; rank < group.size(); ++rank)
            if (group[rank].job == own.job && job.machine_of(group[rank].rank) == machine) ranks.push_back(rank);
    }
    return ranks;
}

launch::Placement placement_of(const Group& group, const launch::Placement& job) {
    if (is_whole_job(group, job.rank_count())) return job;
    std::vector<int> numbers(job.machine_count(), -1), machines(group.size());
    for (int rank = 0, seen = 0; rank < group.size(); ++rank) {
        int& number = numbers[job.machine_of(group[rank].rank)];
        if (number < 0) number = seen++;
        machines[rank] = number;
    }
    return launch::Placement::of(machines);
}

}  // namespace tern
