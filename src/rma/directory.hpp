// The parts of a window that lie on this machine, in one table that its ranks share. A rank looks another up without
// that rank's help, and keeps no copy.
//
// The lowest of them owns the table. Each fills in its own part while the window is made, and reads those of others
// only after that.
#pragma once

#include "p2p/context.hpp"
#include "rma/memory.hpp"

namespace tern {

// What an access to a rank's part is checked against.
struct Bounds {
    Count size = 0;
    Aint unit = 1;
    Count at_bottom = false;  // its base is null, so displacements are addresses. A bool would leave padding to be sent
};

struct Part {
    int rank;
    Count offset;  // the sum of the sizes before it
    Bounds bounds;
    transport::Place memory_place;  // zero if others cannot map the memory
    transport::Place control_place;
    Aint address;  // in its rank's process: of its memory, or of a dynamic window's listing
};

// What a rank, or all those of a machine, ask of an allocation.
struct Wish {
    Count size = 0;
    Count alignment = 1;
    Count noncontiguous = true;
};

class Directory {
public:
    // Collective among `ranks`, which rise. Gives the sum of their wishes. It throws only after all messages are
    // through.
    Wish open(Context& window, std::span<const int> ranks, const Wish& own);

    // By rising rank.
    std::span<Part> parts() const { return parts_; }
    // Null for a rank on another machine.
    Part* find(int rank) const;

private:
    Wish create(const Context& window, const Label& label, std::span<const int> ranks, const Wish& own);

    WindowMemory memory_;  // in the owner
    std::span<Part> parts_;
};

}  // namespace tern
