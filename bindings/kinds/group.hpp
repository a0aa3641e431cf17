// The triplets of MPI_Group_range_incl and MPI_Group_range_excl.
#pragma once

#include "comm/group_operations.hpp"
#include "kinds/values.hpp"

namespace tern::binding {

inline std::vector<RankRange> read_rank_ranges(int (*ranges)[3], Count count) {
    return read_array<RankRange>(ranges, count, "ranges", [](const int* range) {
        return RankRange{range[0], range[1], range[2]};
    });
}

}  // namespace tern::binding
