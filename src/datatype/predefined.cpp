#include "datatype/predefined.hpp"

#include <iterator>

namespace tern {
namespace {

static_assert(sizeof(long) == 8 && sizeof(wchar_t) == 4 && sizeof(long double) == 16);

// The standard allows no reduction of MPI_CHAR, but programs rely on it.
constexpr Number char_number = std::numeric_limits<char>::is_signed ? Number::int8 : Number::uint8;

// In the order of Predefined. Programs apply logical operations to MPI_AINT and its kin, so they count as C integers.
constexpr PredefinedFacts predefined_facts[] = {
    {"MPI_DATATYPE_NULL"},
    {"MPI_BYTE", TypeGroup::byte, Number::uint8, 1, 1},
    {"MPI_PACKED", TypeGroup::none, Number::uint8, 1, 1},
    {"MPI_CHAR", TypeGroup::c_integer, char_number, 1, 1},
    {"MPI_WCHAR", TypeGroup::none, Number::uint32, 4, 2},
    {"MPI_SIGNED_CHAR", TypeGroup::c_integer, Number::int8, 1, 1},
    {"MPI_UNSIGNED_CHAR", TypeGroup::c_integer, Number::uint8, 1, 1},
    {"MPI_SHORT", TypeGroup::c_integer, Number::int16, 2, 2},
    {"MPI_UNSIGNED_SHORT", TypeGroup::c_integer, Number::uint16, 2, 2},
    {"MPI_INT", TypeGroup::c_integer, Number::int32, 4, 4},
    {"MPI_UNSIGNED", TypeGroup::c_integer, Number::uint32, 4, 4},
    {"MPI_LONG", TypeGroup::c_integer, Number::int64, 8, 4},
    {"MPI_UNSIGNED_LONG", TypeGroup::c_integer, Number::uint64, 8, 4},
    {"MPI_LONG_LONG_INT", TypeGroup::c_integer, Number::int64, 8, 8},
    {"MPI_UNSIGNED_LONG_LONG", TypeGroup::c_integer, Number::uint64, 8, 8},
    {"MPI_INT8_T", TypeGroup::c_integer, Number::int8, 1, 1},
    {"MPI_UINT8_T", TypeGroup::c_integer, Number::uint8, 1, 1},
    {"MPI_INT16_T", TypeGroup::c_integer, Number::int16, 2, 2},
    {"MPI_UINT16_T", TypeGroup::c_integer, Number::uint16, 2, 2},
    {"MPI_INT32_T", TypeGroup::c_integer, Number::int32, 4, 4},
    {"MPI_UINT32_T", TypeGroup::c_integer, Number::uint32, 4, 4},
    {"MPI_INT64_T", TypeGroup::c_integer, Number::int64, 8, 8},
    {"MPI_UINT64_T", TypeGroup::c_integer, Number::uint64, 8, 8},
    {"MPI_AINT", TypeGroup::c_integer, Number::int64, 8, 8},
    {"MPI_OFFSET", TypeGroup::c_integer, Number::int64, 8, 8},
    {"MPI_COUNT", TypeGroup::c_integer, Number::int64, 8, 8},
    {"MPI_FLOAT", TypeGroup::floating, Number::float32, 4, 4},
    {"MPI_DOUBLE", TypeGroup::floating, Number::float64, 8, 8},
    {"MPI_LONG_DOUBLE", TypeGroup::floating, Number::long_double, 16, 16},
    {"MPI_C_BOOL", TypeGroup::logical, Number::uint8, 1, 1},
    {"MPI_C_COMPLEX", TypeGroup::complex, Number::float32, 8, 8},
    {"MPI_C_DOUBLE_COMPLEX", TypeGroup::complex, Number::float64, 16, 16},
    {"MPI_C_LONG_DOUBLE_COMPLEX", TypeGroup::complex, Number::long_double, 32, 32},
    {"MPI_CXX_BOOL", TypeGroup::logical, Number::uint8, 1, 1},
    {"MPI_CXX_FLOAT_COMPLEX", TypeGroup::complex, Number::float32, 8, 8},
    {"MPI_CXX_DOUBLE_COMPLEX", TypeGroup::complex, Number::float64, 16, 16},
    {"MPI_CXX_LONG_DOUBLE_COMPLEX", TypeGroup::complex, Number::long_double, 32, 32},
    {"MPI_CHARACTER", TypeGroup::none, Number::uint8, 1, 1},
    {"MPI_LOGICAL", TypeGroup::logical, Number::int32, 4, 4},
    {"MPI_INTEGER", TypeGroup::fortran_integer, Number::int32, 4, 4},
    {"MPI_REAL", TypeGroup::floating, Number::float32, 4, 4},
    {"MPI_DOUBLE_PRECISION", TypeGroup::floating, Number::float64, 8, 8},
    {"MPI_COMPLEX", TypeGroup::complex, Number::float32, 8, 8},
    {"MPI_DOUBLE_COMPLEX", TypeGroup::complex, Number::float64, 16, 16},
    {"MPI_LOGICAL1", TypeGroup::logical, Number::int8, 1, 1},
    {"MPI_LOGICAL2", TypeGroup::logical, Number::int16, 2, 2},
    {"MPI_LOGICAL4", TypeGroup::logical, Number::int32, 4, 4},
    {"MPI_LOGICAL8", TypeGroup::logical, Number::int64, 8, 8},
    {"MPI_LOGICAL16", TypeGroup::logical, Number::int128, 16, 16},
    {"MPI_INTEGER1", TypeGroup::fortran_integer, Number::int8, 1, 1},
    {"MPI_INTEGER2", TypeGroup::fortran_integer, Number::int16, 2, 2},
    {"MPI_INTEGER4", TypeGroup::fortran_integer, Number::int32, 4, 4},
    {"MPI_INTEGER8", TypeGroup::fortran_integer, Number::int64, 8, 8},
    {"MPI_INTEGER16", TypeGroup::fortran_integer, Number::int128, 16, 16},
    {"MPI_REAL2", TypeGroup::floating, Number::float16, 2, 2},
    {"MPI_REAL4", TypeGroup::floating, Number::float32, 4, 4},
    {"MPI_REAL8", TypeGroup::floating, Number::float64, 8, 8},
    {"MPI_REAL16", TypeGroup::floating, Number::float128, 16, 16},
    {"MPI_COMPLEX4", TypeGroup::complex, Number::float16, 4, 4},
    {"MPI_COMPLEX8", TypeGroup::complex, Number::float32, 8, 8},
    {"MPI_COMPLEX16", TypeGroup::complex, Number::float64, 16, 16},
    {"MPI_COMPLEX32", TypeGroup::complex, Number::float128, 32, 32},
    {"MPI_FLOAT_INT", TypeGroup::pair, Number::none, 0, 0, Predefined::float_, Predefined::int_},
    {"MPI_DOUBLE_INT", TypeGroup::pair, Number::none, 0, 0, Predefined::double_, Predefined::int_},
    {"MPI_LONG_INT", TypeGroup::pair, Number::none, 0, 0, Predefined::long_, Predefined::int_},
    {"MPI_2INT", TypeGroup::pair, Number::none, 0, 0, Predefined::int_, Predefined::int_},
    {"MPI_SHORT_INT", TypeGroup::pair, Number::none, 0, 0, Predefined::short_, Predefined::int_},
    {"MPI_LONG_DOUBLE_INT", TypeGroup::pair, Number::none, 0, 0, Predefined::long_double, Predefined::int_},
    {"MPI_2REAL", TypeGroup::pair, Number::none, 0, 0, Predefined::real, Predefined::real},
    {"MPI_2DOUBLE_PRECISION", TypeGroup::pair, Number::none, 0, 0, Predefined::double_precision,
     Predefined::double_precision},
    {"MPI_2INTEGER", TypeGroup::pair, Number::none, 0, 0, Predefined::integer, Predefined::integer},
    {"MPI_2COMPLEX", TypeGroup::pair, Number::none, 0, 0, Predefined::complex, Predefined::complex},
    {"MPI_2DOUBLE_COMPLEX", TypeGroup::pair, Number::none, 0, 0, Predefined::double_complex,
     Predefined::double_complex},
    {"MPIX_C_FLOAT16", TypeGroup::floating, Number::float16, 2, 2},
    {"MPIX_BFLOAT16", TypeGroup::floating, Number::bfloat16, 2, 2},
    {"MPI_LB"},
    {"MPI_UB"},
};
static_assert(std::size(predefined_facts) == static_cast<Slot>(Predefined::last) + 1);

}  // namespace

const PredefinedFacts& facts_of(Predefined type) { return predefined_facts[static_cast<Slot>(type)]; }

}  // namespace tern
