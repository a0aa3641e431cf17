// An ordered set of processes, which never changes. It takes the first of three forms that fits it:
//
// - a range, for evenly spaced ranks of one job, so the world costs the same at any size;
// - a formula, for a long group whose ranks follow from a few maps, such as a block of a grid;
// - a list.
#pragma once

#include <memory>
#include <vector>

#include "base/object.hpp"
#include "engine/engine.hpp"
#include "launch/placement.hpp"
#include "p2p/rank_map.hpp"

namespace tern {

class Group : public Registered<Group> {
public:
    static constexpr Slot empty_slot = 1;
    static constexpr Slot predefined_slots = 2;

    // MPI_GROUP_EMPTY. The other two return it for a size of zero.
    static Group& empty();
    static Ref<Group> range(ProcessId first, int size, int stride = 1);
    static Ref<Group> of(std::vector<ProcessId> members);

    // The members at the map's ranks, of which there is at least one. The result has no session yet.
    Ref<Group> select(std::shared_ptr<const RankMap> ranks) const;

    int size() const { return size_; }
    ProcessId operator[](int rank) const {
        if (is_range()) [[likely]]
            return {first_.job, first_.rank + rank * stride_};
        return is_list() ? members_[rank] : computed_member(rank);
    }

    // `undefined` for a process that is no member.
    int rank_of(ProcessId process) const;
    int own_rank() const { return rank_of(this_process()); }

    bool is_range() const { return stride_ != 0; }
    int stride() const { return stride_; }  // of a range
    // Only a list can hold processes of several jobs.
    bool is_list() const { return !members_.empty(); }

    std::size_t bytes_kept() const;

    // The Session that the group comes from; null for the empty group.
    Ref<Object> session;

private:
    struct Formula;

    Group(ProcessId first, int size, int stride);
    ~Group() override;

    ProcessId computed_member(int rank) const;

    ProcessId first_;
    int size_;
    int stride_;  // zero unless this is a range
    std::vector<ProcessId> members_;
    mutable std::vector<int> ranks_by_process_;  // sorted when a long list is first searched
    std::unique_ptr<Formula> formula_;
};

bool within_this_job(const Group& group);

// Whether it holds all ranks of a job of that size, in their order.
bool is_whole_job(const Group& group, int job_size);

// The members that share this process's machine in a placement of its job, in rising order.
std::vector<int> ranks_on_this_machine(const Group& group, const launch::Placement& job);

// Where the members are, if all are ranks of a job that is placed so. Machines are numbered anew by their first
// members.
launch::Placement placement_of(const Group& group, const launch::Placement& job);

}  // namespace tern
