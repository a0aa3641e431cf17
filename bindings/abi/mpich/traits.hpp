// The ABI of MPICH and its kin. Handles are ints, and no predefined one has both of its top bits set.
#pragma once

#include "abi/abi.hpp"

namespace tern::binding {

inline constexpr Abi this_abi = Abi::mpich;
inline constexpr std::uintptr_t dynamic_handle_bits = 0xc000'0000;

// The pair types repeat the low byte of other types, but have the top bit set.
inline std::uintptr_t hash_of_predefined(std::uintptr_t bits) { return bits ^ (bits >> 24 & 0x80); }

inline Count bytes_in(const MPI_Status& status) {
    const Count high = static_cast<std::uint32_t>(status.count_hi_and_cancelled) >> 1;
    return high << 32 | static_cast<std::uint32_t>(status.count_lo);
}

inline bool cancelled_in(const MPI_Status& status) { return (status.count_hi_and_cancelled & 1) != 0; }

inline void set_hidden_fields(MPI_Status& status, Count bytes, bool cancelled) {
    status.count_lo = static_cast<int>(bytes);
    status.count_hi_and_cancelled = static_cast<int>(bytes >> 32 << 1 | static_cast<Count>(cancelled));
}

}  // namespace tern::binding
