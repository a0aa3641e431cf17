// The ABI of MPI-5.0. Handles are pointers that hold small numbers; those below 4096 are predefined.
#pragma once

#include <cstring>

#include "abi/abi.hpp"

namespace tern::binding {

inline constexpr Abi this_abi = Abi::standard;
inline constexpr std::uintptr_t dynamic_handle_bits = 0;

inline std::uintptr_t hash_of_predefined(std::uintptr_t bits) { return bits; }

inline Count bytes_in(const MPI_Status& status) {
    Count bytes;
    std::memcpy(&bytes, &status.MPI_internal[1], sizeof bytes);
    return bytes;
}

inline bool cancelled_in(const MPI_Status& status) { return status.MPI_internal[0] != 0; }

inline void set_hidden_fields(MPI_Status& status, Count bytes, bool cancelled) {
    status.MPI_internal[0] = cancelled;
    std::memcpy(&status.MPI_internal[1], &bytes, sizeof bytes);
}

}  // namespace tern::binding
