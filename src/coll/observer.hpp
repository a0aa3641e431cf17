// Where a trace learns of the calls in which the members of a context meet.
#pragma once

#include "coll/signature.hpp"
#include "p2p/context.hpp"

namespace tern::coll {

class MeetingObserver {
public:
    // In each member, during the program's call that begins it.
    virtual void meeting(const Context& context, int root, Count bytes) = 0;

protected:
    ~MeetingObserver() = default;
};

constinit inline MeetingObserver* meeting_observer = nullptr;

inline void tell_of_meeting(const Context& context, int root = Signature::unspecified, Count bytes = 0) {
    if (meeting_observer) [[unlikely]]
        meeting_observer->meeting(context, root, bytes);
}

}  // namespace tern::coll
