// The lowest live rank's part: asks for snapshots, and says what a job that stays the same amounts to.
#pragma once

#include "base/system.hpp"
#include "tool/deadlock/snapshot_tree.hpp"

namespace tern::tool {

class Judge {
public:
    explicit Judge(SnapshotTree& tree) : tree_(tree) {}

    // Begins a snapshot if one is due.
    void consider_asking(Nanoseconds now);
    Nanoseconds next_question() const { return next_question_; }

    // May end the job.
    void weigh(Snapshot snapshot, Nanoseconds now);

private:
    enum class Verdict { none, needs_buffering, perhaps_deadlock, deadlock };

    Verdict verdict_on(const Snapshot& snapshot, Nanoseconds stalled_for) const;
    void pronounce(Verdict verdict, Snapshot snapshot);

    SnapshotTree& tree_;
    std::optional<std::pair<std::uint64_t, Count>> last_activity_;  // and the count of losses
    bool stalled_ = false;                                          // the last snapshot found all ranks blocked
    bool polls_ = false;                                            // or polling
    Nanoseconds stalled_since_ = 0;
    Nanoseconds next_question_ = 0;
    Verdict proposed_ = Verdict::none;  // it stands if one more snapshot, with the states, leads to it too
    bool has_given_way_ = false;
    bool has_warned_ = false;
};

}  // namespace tern::tool
