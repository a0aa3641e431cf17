// Each member of a team has a share of one buffer of bytes. These take logarithmically many steps at any size of the
// team, and no member receives a share twice.
#pragma once

#include <functional>

#include "coll/call.hpp"

namespace tern::coll {

struct Shares {
    Buffer bytes;
    std::function<Count(int member)> offset_of;  // also of the end
};

// Each member starts with its own share, and ends with all.
Task allgather_shares(Call& call, const Team& team, const Shares& shares, int radix);

// Each member starts with an operand for all shares, and ends with the reduction of its own.
Task reduce_shares(Call& call, const Team& team, const Shares& shares, Kernel kernel, Datatype& type);

}  // namespace tern::coll
