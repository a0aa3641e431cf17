// What the Fortran library needs of the C library beyond the API, for array sections.
#pragma once

#include <mpi.h>

#include <span>

namespace tern {

enum class RequestEvent { starting, completed, destroyed };

// It runs under the lock, and must not call MPI.
using RequestFollower = void (*)(void* state, RequestEvent event);

struct SectionAxis {
    MPI_Count extent;
    MPI_Aint stride;  // in bytes
};

extern "C" {
// Packs or unpacks a section that is on a GPU, or returns false. The innermost axis comes first. It needs no lock.
[[gnu::visibility("default")]] bool tern_fortran_move_on_device(void* address, MPI_Count element_size,
                                                                std::span<const SectionAxis> axes, void* packed,
                                                                bool packs);
// The follower hears of each later start, once of each completion before the program does, and of the end.
[[gnu::visibility("default")]] void tern_fortran_follow_request(MPI_Request request, RequestFollower follower,
                                                                void* state);
// Raises MPI_ERR_BUFFER, and returns the code.
[[gnu::visibility("default")]] int tern_fortran_reject_buffer(const char* call, const char* reason);
}

}  // namespace tern
