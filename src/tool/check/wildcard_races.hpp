// Finds receives from MPI_ANY_SOURCE that could have matched another sender's message.
//
// That message has either arrived already, or arrives before this rank has done anything that its sender can have
// waited for. So there is no false alarm, but a race can go unseen.
#pragma once

#include <deque>

#include "engine/message.hpp"
#include "engine/request.hpp"
#include "tool/check/findings.hpp"

namespace tern::tool {

class WildcardRaces {
public:
    // These are for the user channel.
    void matched(const Request& receive, const Arrival& message);
    void arrived_unexpected(const Arrival& message) const;

    // Other ranks may learn that this one has got here.
    void forget() { recent_.clear(); }

private:
    struct Match {
        Envelope pattern;
        int source;
        Count number;  // of the receive
        CallSite site;
    };

    static void compare(const Match& match, const Arrival& message);

    std::deque<Match> recent_;
};

}  // namespace tern::tool
