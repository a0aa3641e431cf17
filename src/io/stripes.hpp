// Who accesses which bytes of a file in a collective access, and when. Every process can work that out for itself.
//
// The stripes lie in rows, and each column belongs to one aggregator. An aggregator moves a stripe in slices that fit
// its buffer. A round is the same slice of every stripe of a row.
#pragma once

#include "coll/geometry.hpp"
#include "datatype/layout.hpp"
#include "io/system_file.hpp"

namespace tern {

struct Stripes {
    int column_of(Offset offset) const { return static_cast<int>(offset / stripe_size % columns); }
    Count round_of(Offset offset) const;
    Run slice_at(Offset offset) const;
    Offset end_of_stripe(Offset offset) const;
    // The lowest offset in the column from the given one on.
    Offset next_in_column(Offset offset, int column) const;

    // Machines take the aggregators in turn, so each moves as much of the file. One with too few ranks uses some twice.
    int aggregator_of(int column, const coll::Geometry& geometry) const;

    Count stripe_size, slice_size;
    Count columns, aggregators;
};

}  // namespace tern
