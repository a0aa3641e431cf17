// The predefined datatypes of all three ABIs, and the facts about each. Fortran's default kinds are gfortran's.
#pragma once

#include <cstdint>
#include <limits>

#include "base/slot_table.hpp"

namespace tern {

// The standard's names in lower case; a keyword gains "_" and a leading 2 is spelt "two_". The value is the slot.
enum class Predefined : Slot {
    // clang-format off
    null, byte, packed, char_, wchar, signed_char, unsigned_char, short_, unsigned_short, int_, unsigned_, long_,
    unsigned_long, long_long, unsigned_long_long, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t,
    uint64_t, aint, offset, count, float_, double_, long_double, c_bool, c_float_complex, c_double_complex,
    c_long_double_complex, cxx_bool, cxx_float_complex, cxx_double_complex, cxx_long_double_complex,
    character, logical, integer, real, double_precision, complex, double_complex,
    logical1, logical2, logical4, logical8, logical16, integer1, integer2, integer4, integer8, integer16,
    real2, real4, real8, real16, complex4, complex8, complex16, complex32,
    float_int, double_int, long_int, two_int, short_int, long_double_int, two_real, two_double_precision, two_integer,
    two_complex, two_double_complex,  // Open MPI's
    c_float16, bfloat16,              // MPICH's MPIX_C_FLOAT16 and MPIX_BFLOAT16
    lb, ub,                           // the markers of MPI-1
    last = ub
    // clang-format on
};

// How one number is stored. A complex type holds two of them.
enum class Number : std::uint8_t {
    // clang-format off
    none, int8, int16, int32, int64, int128, uint8, uint16, uint32, uint64,
    float16, bfloat16, float32, float64, long_double, float128
    // clang-format on
};

#if defined(__x86_64__)
using Float128 = __float128;
#else
using Float128 = long double;
#endif

// The bytes of a long double that are not padding.
inline constexpr std::size_t long_double_bytes = std::numeric_limits<long double>::digits == 64 ? 10 : 16;

// The groups by which the standard says which reductions apply.
enum class TypeGroup : std::uint8_t { none, c_integer, fortran_integer, floating, logical, complex, byte, pair };

// Holds no pointer, so that the table needs no relocation and stays clean memory.
struct PredefinedFacts {
    char name[28];
    TypeGroup group;
    Number number;
    std::uint8_t size;           // these two are zero for a pair,
    std::uint8_t external_size;  // in external32
    Predefined value, index;     // which has these instead
};

const PredefinedFacts& facts_of(Predefined type);

}  // namespace tern
