// The memory that is attached to a dynamic window: regions that do not overlap.
#pragma once

#include <map>
#include <set>

#include "base/types.hpp"

namespace tern {

class Attachments {
public:
    void attach(Aint begin, Aint size);
    void detach(Aint begin);

    // The end of the region that holds the address, or else the address.
    Aint end_of_region(Aint address) const;

private:
    std::map<Aint, Aint, std::greater<>> ends_;
    std::multiset<Aint> empty_;  // regions of no size can lie anywhere
};

}  // namespace tern
