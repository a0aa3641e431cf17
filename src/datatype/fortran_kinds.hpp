// Finds predefined types by their properties: Fortran's precision and range, a size, or a pair's members.
#pragma once

#include "datatype/datatype.hpp"

namespace tern {

// The type of SELECTED_REAL_KIND or SELECTED_INT_KIND, for one of the three f90 combiners. Either number may be
// `undefined`. Equal arguments give the same object, which lives for good.
Datatype& fortran_kind(Combiner combiner, int precision, int range);
bool is_fortran_kind(const Datatype& type);

Datatype& match_size(TypeGroup type_class, int size);

// Null if no predefined pair has these members.
Datatype* pair_of(Datatype& value, Datatype& index);

}  // namespace tern
