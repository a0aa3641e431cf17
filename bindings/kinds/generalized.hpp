// Generalised requests: operations that the program carries out itself.
#pragma once

#include "kinds/request.hpp"

namespace tern::binding {

// Fortran's callbacks take every argument by address and return their error in a last one.
Request& start_generalized(Language language, MPI_Grequest_query_function* query, MPI_Grequest_free_function* free,
                           MPI_Grequest_cancel_function* cancel, void* state);
void complete_generalized(Request& request);

}  // namespace tern::binding
