// What agreements and revocations know of the members of a communicator, and what they tell each other.
// Nothing here touches the engine, so tests can run the algorithms in any order of events.
#pragma once

#include <algorithm>
#include <compare>
#include <limits>

#include "base/types.hpp"

namespace tern::recovery {

// What a member brings to an agreement, and its outcome. Merging is idempotent, so a vote may be counted twice.
// Sets of lost processes are counts (engine/losses.hpp), which keeps the size fixed.
struct Vote {
    void merge(const Vote& other) {
        for (const int side : {0, 1}) flags[side] &= other.flags[side];
        for (const int side : {0, 1}) supervisor_bits[side] |= other.supervisor_bits[side];
        losses_known = std::max(losses_known, other.losses_known);
        losses_acknowledged = std::min(losses_acknowledged, other.losses_acknowledged);
        context = std::min(context, other.context);
        oldest_undecided = std::min(oldest_undecided, other.oldest_undecided);
    }

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
    friend auto operator<=>(const Vote&, const Vote&) = default;

    int flags[2]{~0, ~0};                // of each group of an intercommunicator
    std::uint32_t supervisor_bits[2]{};  // those that are set, and clear, in the name of any member's mpiexec
    Count losses_known = 0;
    Count losses_acknowledged = std::numeric_limits<Count>::max();
    std::uint64_t context = std::numeric_limits<std::uint64_t>::max();  // an id for a shrunken communicator
    Count oldest_undecided = std::numeric_limits<Count>::max();
};

struct Notice {
    enum class Kind : Count {
        report,  // the votes of the sender and of all below it
        decision,
        revoke,
        unaware,  // the answer to that from a member which does not have the communicator
    };

    // NOLINTNEXTLINE(modernize-use-nullptr): clang-tidy 14 takes the implied 0 for a pointer
    friend auto operator<=>(const Notice&, const Notice&) = default;

    Kind kind;
    Count agreement = 0;  // its number on the communicator
    Vote vote{};
};

// Notices between two live members arrive, and in order. Every loss becomes known to all, and no live member is ever
// taken for lost.
class Members {
public:
    virtual int size() const = 0;
    virtual int own() const = 0;
    virtual bool is_lost(int member) const = 0;
    virtual Count losses_known() const = 0;
    virtual void send(int member, const Notice& notice) = 0;

protected:
    ~Members() = default;
};

}  // namespace tern::recovery
