// The data and predefined callbacks of MPICH's ABI. A Fortran program's own copy of a common block takes the place of
// ours.
#include <mpi.h>

namespace {

int unweighted;
int weights_empty;

}  // namespace

#pragma GCC visibility push(default)
extern "C" {
int* const MPI_UNWEIGHTED = &unweighted;
int* const MPI_WEIGHTS_EMPTY = &weights_empty;
MPIR_T_pvar_handle_s* const MPI_T_PVAR_ALL_HANDLES = reinterpret_cast<MPI_T_pvar_handle>(1);

MPI_Fint mpipriv1_[2 + MPI_F_STATUS_SIZE];  // MPI_BOTTOM, MPI_IN_PLACE, MPI_STATUS_IGNORE
MPI_Fint mpipriv2_[MPI_F_STATUS_SIZE + 1];  // MPI_STATUSES_IGNORE, MPI_ERRCODES_IGNORE
MPI_F08_status MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

MPI_Fint* MPI_F_STATUS_IGNORE = &mpipriv1_[2];
MPI_Fint* MPI_F_STATUSES_IGNORE = mpipriv2_;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &MPIR_F08_MPI_STATUS_IGNORE_OBJ;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &MPIR_F08_MPI_STATUSES_IGNORE_OBJ;

int MPIR_Dup_fn(int /*owner*/, int /*keyval*/, void* /*state*/, void* in, void* out, int* flag) {
    *static_cast<void**>(out) = in;
    *flag = 1;
    return MPI_SUCCESS;
}
}
#pragma GCC visibility pop
