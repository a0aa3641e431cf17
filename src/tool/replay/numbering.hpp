// Numbers the program's sends and receives in the order in which they start, which a replay shares with its record.
#pragma once

#include <vector>

#include "tool/contexts.hpp"
#include "tool/replay/format.hpp"

namespace tern::tool::replay {

inline bool is_programs(const Request& transfer) { return channel_of(transfer.envelope) == Channel::user; }

class Numbering {
public:
    Value latest() const { return latest_; }

    Value add(const Request& transfer) {
        if (transfer.slot() >= by_slot_.size()) by_slot_.resize(Request::slot_count());
        return by_slot_[transfer.slot()] = ++latest_;
    }

    // Only for a pending transfer that has been added.
    Value of(const Request& transfer) const { return by_slot_[transfer.slot()]; }

private:
    Value latest_ = 0;
    std::vector<Value> by_slot_;
};

// For a receive that is being matched. That of a matched message was never posted, and its envelope is stale.
inline bool is_posted_wildcard(const Request& receive) {
    return receive.phase == Phase::posted && receive.envelope.source == any_source && is_programs(receive);
}

}  // namespace tern::tool::replay
