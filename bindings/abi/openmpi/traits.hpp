// The ABI of Open MPI. A predefined handle is the address of an exported object, which the loader may have moved
// into the program. Nothing is ever read from those objects, or written to them.
#pragma once

#include "abi/abi.hpp"

namespace tern::binding {

inline constexpr Abi this_abi = Abi::openmpi;
inline constexpr std::uintptr_t dynamic_handle_bits = std::uintptr_t{1} << 62;  // beyond every address

// Datatypes lie 512 bytes apart.
inline std::uintptr_t hash_of_predefined(std::uintptr_t bits) { return bits + (bits >> 9); }

inline Count bytes_in(const MPI_Status& status) { return static_cast<Count>(status._ucount); }

inline bool cancelled_in(const MPI_Status& status) { return status._cancelled != 0; }

inline void set_hidden_fields(MPI_Status& status, Count bytes, bool cancelled) {
    status._cancelled = cancelled;
    status._ucount = bytes;
}

}  // namespace tern::binding
