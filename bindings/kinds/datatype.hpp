// The results of decoding a datatype, with the ABI's constants in them.
#pragma once

#include <mpi.h>

#include <tuple>

#include "datatype/constructors.hpp"
#include "datatype/recipe.hpp"

namespace tern::binding {

inline int combiner_constant(Combiner combiner) {
    static constexpr int constants[] = {
        // clang-format off
        MPI_COMBINER_NAMED, MPI_COMBINER_DUP, MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_VECTOR, MPI_COMBINER_HVECTOR,
        MPI_COMBINER_INDEXED, MPI_COMBINER_HINDEXED, MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK,
        MPI_COMBINER_STRUCT, MPI_COMBINER_SUBARRAY, MPI_COMBINER_DARRAY, MPI_COMBINER_F90_REAL,
        MPI_COMBINER_F90_COMPLEX, MPI_COMBINER_F90_INTEGER, MPI_COMBINER_RESIZED
        // clang-format on
    };
    return constants[static_cast<int>(combiner)];
}

inline int constructor_integer(Contents::Integer integer) {
    static constexpr int orders[] = {MPI_ORDER_C, MPI_ORDER_FORTRAN};
    static constexpr int distributions[] = {MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC, MPI_DISTRIBUTE_NONE};
    const auto [kind, value] = integer;
    switch (kind) {
        case Recipe::Kind::order: return orders[value];
        case Recipe::Kind::distribution: return distributions[value];
        case Recipe::Kind::distribution_argument:
            return value == default_distribution_argument ? MPI_DISTRIBUTE_DFLT_DARG : value;
        case Recipe::Kind::integer: return value == undefined ? MPI_UNDEFINED : value;
        default: return value;
    }
}

inline auto envelope_values(const Datatype& type, bool large) {
    const auto [integers, addresses, large_counts, types] = count_contents(type, large);
    return std::tuple(integers, addresses, large_counts, types, type.recipe().combiner);
}

inline auto contents_values(const Datatype& type, const ContentCounts& room, bool large) {
    auto [integers, addresses, large_counts, types] = contents_of(type, room, large);
    return std::tuple(std::move(integers), std::move(addresses), std::move(large_counts), std::move(types));
}

}  // namespace tern::binding
