// One collective call on a pretended cluster, with buffers for all its ranks.
#pragma once

#include "simulator.hpp"

namespace scale {

using tern::coll::Kind;

struct Call {
    Kind kind;
    Count bytes;  // of one rank's block, and a multiple of 4; in the `v` forms from none to twice that
    int root = 0;
    bool commutes = true;
    bool in_place = false;
    bool has_gaps = false;  // odd ranks keep their data in every other word; not for reductions
};

std::string name_of(Kind kind);

// Moves no data, and so serves for many more ranks.
Counts count(const Cluster& cluster, const Call& call);

// Throws if any word of any rank's receive buffer is wrong afterwards, those that should be left alone included.
Counts check(const Cluster& cluster, const Call& call);

}  // namespace scale
