// Agreements that give all survivors the same outcome, whoever dies and whenever. This is the early returning
// agreement of Herault and others (SC15), for losses that are known for certain.
//
// Votes go up a binary tree and the decision comes down. A member's parent is its nearest live ancestor, or else the
// lowest live member, which is the root. When its parent changes, a member reports again, or hands on the decisions
// that it has. It hears nothing more from a member that it knows to be lost. So a new root, which waits for all its
// children, either learns an earlier decision or knows that no survivor will.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "comm/recovery/members.hpp"

namespace tern::recovery {

class Agreements {
public:
    explicit Agreements(Members& members) : members_(&members) { find_place(); }
    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
    friend auto operator<=>(const Agreements&, const Agreements&) = default;

    // Returns the agreement's number. All members begin theirs in the same order.
    Count begin(Vote own);
    void hear(int sender, const Notice& notice);
    void note_losses();

    // A decision is kept until a later one has shown that all members have it, and then until the next begin().
    std::optional<Vote> outcome_of(Count agreement) const;
    Count rounds_kept() const { return std::ssize(rounds_); }

private:
    static constexpr int nobody = -1;

    struct Round {
        // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
        friend auto operator<=>(const Round&, const Round&) = default;

        Vote vote;
        bool is_decided = false;
        int reported_to = nobody;
        std::vector<int> reporters;
    };

    void find_place();
    void add_nearest_live_below(int member);
    void advance(Count agreement, Round& round);
    void decide(Count agreement, Round& round);
    void forget_old_rounds();

    Members* members_;
    int parent_ = nobody;
    std::vector<int> children_;
    std::map<Count, Round> rounds_;
    Count begun_ = 0;
    Count oldest_undecided_ = 0;  // here
    Count oldest_needed_ = 0;     // by any member
};

}  // namespace tern::recovery
