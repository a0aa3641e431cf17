// What the Fortran library needs of the C library beyond the API, for array sections.
#pragma once

#include <mpi.h>

namespace tern {

enum class RequestEvent { starting, completed, destroyed };

// It runs under the lock, and must not call MPI.
using RequestFollower = void (*)(void* state, RequestEvent event);

extern "C" {
// The follower hears of each later start, once of each completion before the program does, and of the end.
[[gnu::visibility("default")]] void tern_fortran_follow_request(MPI_Request request, RequestFollower follower,
                                                                void* state);
// Raises MPI_ERR_BUFFER, and returns the code.
[[gnu::visibility("default")]] int tern_fortran_reject_buffer(const char* call, const char* reason);
}

}  // namespace tern
