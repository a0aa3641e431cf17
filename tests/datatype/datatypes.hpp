// What this chapter's tests share.
#pragma once

#include <array>
#include <climits>
#include <cstring>

#include "support/type_model.hpp"

using test::Type;
using Ints = std::vector<int>;
using Addresses = std::vector<MPI_Aint>;
using Counts = std::vector<MPI_Count>;
using Types = std::vector<MPI_Datatype>;

// Size, lower bound, extent, true lower bound and true extent.
inline Counts measures_of(MPI_Datatype type) {
    Counts measures(5);
    MPI_Type_size_c(type, &measures[0]);
    MPI_Type_get_extent_c(type, &measures[1], &measures[2]);
    MPI_Type_get_true_extent_c(type, &measures[3], &measures[4]);
    return measures;
}

template <class T = char>
std::vector<T> packed(const void* buffer, int count, MPI_Datatype type) {
    int size = 0, position = 0;
    MPI_Pack_size(count, type, MPI_COMM_WORLD, &size);
    std::vector<T> stream(size / sizeof(T));
    MPI_Pack(buffer, count, type, stream.data(), size, &position, MPI_COMM_WORLD);
    EXPECT_EQ(position, size);
    return stream;
}

inline Type make_struct(const Ints& lengths, const Addresses& displacements, const Types& types) {
    return Type(MPI_Type_create_struct, static_cast<int>(types.size()), lengths.data(), displacements.data(),
                types.data());
}
