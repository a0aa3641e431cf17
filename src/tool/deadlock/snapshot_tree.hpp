// Takes snapshots of a job whose ranks all sleep, over a tree of the live ranks with the lowest at its root. It needs
// no launcher's help.
//
// A rank passes the question on, and later answers it, only while it is still: asleep in MPI, with nothing to send and
// having just looked in vain for packets and at its own condition. A rank that is not still keeps the question, so a
// healthy job sees at most one message on each edge of the tree.
//
// Each rank's count of activity only grows. So if two snapshots have the same sum, there was an instant between them
// at which all ranks slept. A packet in shared memory at that instant would have been seen by the second snapshot;
// one in the network shows in the difference of packets sent and received.
//
// A rank that does nothing but poll takes part too, and always leaves doubt.
//
// Each loss makes a new tree. A message names its tree by the count of losses, and ends with it.
#pragma once

#include <functional>

#include "engine/losses.hpp"
#include "survey/rank_state.hpp"
#include "tool/deadlock/side_channel.hpp"

namespace tern::tool {

// Of one rank, or summed over a subtree.
struct Snapshot {
    std::uint64_t activity = 0;
    std::int64_t packets_in_network = 0;
    bool meets_other_jobs = false;  // their packets are not counted at both ends
    bool holds_sends = false;       // for --check
    bool gave_way = false;          // flow control has just let some sends go
    bool polls = false;             // some rank does, in place of sleeping
    std::string doubt;              // why some rank might still wake by itself
    survey::RankStates states;      // if they were asked for

    void add(Snapshot other);
    void serialise(auto& archive) {
        archive(activity, packets_in_network, meets_other_jobs, holds_sends, gave_way, polls, doubt, states);
    }
};

// What each rank does as it takes its snapshot.
struct Question {
    bool give_way = false;  // relax flow control
    bool with_states = false;

    void serialise(auto& archive) { archive(give_way, with_states); }
};

class SnapshotTree {
public:
    static bool is_root();

    // For the root.
    bool under_way() const { return stage_ != Stage::idle && losses_ == losses.count(); }
    void begin(Question question);
    void order_end_of_holding();

    // For a still rank. The root gets the job's snapshot when that is complete.
    std::optional<Snapshot> advance(const std::function<Snapshot(Question)>& take_own);

    void handle(const transport::Packet& packet);

    SideChannel channel;

private:
    enum class Stage { idle, asked, collecting };
    struct Message;

    void take_up(Question question, Count losses_known);
    int tell_children(const Message& message);

    Stage stage_ = Stage::idle;
    Count losses_ = 0;  // that the root knew of when it asked
    Question question_;
    int answers_due_ = 0;
    Snapshot sum_;
};

}  // namespace tern::tool
