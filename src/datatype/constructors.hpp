// The constructors of derived datatypes. Each writes a Recipe, from which the type map is then worked out.
// `large` says that the call was a `_c` form, which MPI_Type_get_contents reveals.
#pragma once

#include <span>

#include "datatype/datatype.hpp"

namespace tern {

enum class ArrayOrder { c, fortran };
enum class Distribution { block, cyclic, none };
inline constexpr int default_distribution_argument = undefined;

using CountList = std::span<const Count>;

Ref<Datatype> make_contiguous(Count count, Datatype& old, bool large = false);

// The combiner says whether strides and displacements count bytes or extents of the old type.
Ref<Datatype> make_vector(Combiner combiner, Count count, Count block_length, Count stride, Datatype& old,
                          bool large = false);
Ref<Datatype> make_indexed(Combiner combiner, CountList block_lengths, CountList displacements, Datatype& old,
                           bool large = false);
Ref<Datatype> make_indexed_block(Combiner combiner, Count block_length, CountList displacements, Datatype& old,
                                 bool large = false);

Ref<Datatype> make_struct(CountList block_lengths, CountList displacements, std::span<const Ref<Datatype>> types,
                          bool large = false);
Ref<Datatype> make_resized(Datatype& old, Aint lower_bound, Aint extent, bool large = false);
Ref<Datatype> make_subarray(CountList sizes, CountList subsizes, CountList starts, ArrayOrder order, Datatype& old,
                            bool large = false);
Ref<Datatype> make_darray(int size, int rank, CountList global_sizes, std::span<const Distribution> distributions,
                          std::span<const int> distribution_arguments, std::span<const int> grid, ArrayOrder order,
                          Datatype& old, bool large = false);

// Also copies the attributes and the committed state.
Ref<Datatype> duplicate(Datatype& old);

// What MPI_Type_free does before the handle goes.
void prepare_to_free(Datatype& type);

}  // namespace tern
