// The messages that one side of a collective access has yet to move, round by round.
//
// A process and its aggregator each hold the same share, and cut it into the same parts in the same order. So after
// the plan only data passes between them, and rounds in which they have none cost nothing.
#pragma once

#include <limits>
#include <queue>

#include "datatype/datatype.hpp"
#include "io/stripes.hpp"

namespace tern {

// What a process has in one column: those bytes from `position` to `end` of an ascending layout that lie there.
struct Share {
    int peer;  // the other side
    int column;
    Ref<Datatype> layout;
    Offset displacement;
    Count position, end;
};

// What a share has in one slice, which makes one message.
struct AggregatorPart {
    // Where the bytes lie, from the start of the slice.
    Ref<Datatype> layout_in_slice() const;

    Share share;
    Run slice;
    Count number;  // among the parts of its share
};

class Schedule {
public:
    static constexpr Count no_round = std::numeric_limits<Count>::max();

    explicit Schedule(const Stripes& stripes) : stripes_(stripes) {}

    void add(Share share) { queue(std::move(share), 0); }

    Count next_round() const { return waiting_.empty() ? no_round : waiting_.top().round; }
    // By column, and then by peer. No earlier round may be left.
    std::vector<AggregatorPart> take(Count round);

private:
    struct Entry {
        // The earliest is the greatest, as the queue wants.
        bool operator<(const Entry& other) const {
            return std::tie(round, share.column, share.peer) >
                   std::tie(other.round, other.share.column, other.share.peer);
        }

        Share share;
        Offset offset;  // of its next byte
        Count round, parts_taken;
    };

    void queue(Share share, Count parts_taken);

    Stripes stripes_;
    std::priority_queue<Entry> waiting_;
};

}  // namespace tern
