// The binary interfaces. Each has a `traits.hpp`, of which the include path selects one, that defines:
//
//   this_abi
//   dynamic_handle_bits                         what marks a handle that is not predefined
//   hash_of_predefined(bits)                    spreads the predefined handles of one kind over 256 values
//   bytes_in, cancelled_in, set_hidden_fields   the private part of a status
#pragma once

#include <mpi.h>

#include <cstdint>

#include "base/types.hpp"

namespace tern::binding {

enum class Abi { standard, mpich, openmpi };

enum class Language { c, fortran };

}  // namespace tern::binding
