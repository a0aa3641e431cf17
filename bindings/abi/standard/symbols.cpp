// The data of the standard ABI. A Fortran program's own copy of a common block takes the place of ours.
#include <mpi.h>

#pragma GCC visibility push(default)
extern "C" {
MPI_Fint mpi_fortran_status_ignore_[MPI_F_STATUS_SIZE];
MPI_Fint mpi_fortran_statuses_ignore_[MPI_F_STATUS_SIZE];
MPI_F08_status mpi_f08_status_ignore_;
MPI_F08_status mpi_f08_statuses_ignore_;

MPI_Fint* MPI_F_STATUS_IGNORE = mpi_fortran_status_ignore_;
MPI_Fint* MPI_F_STATUSES_IGNORE = mpi_fortran_statuses_ignore_;
MPI_F08_status* MPI_F08_STATUS_IGNORE = &mpi_f08_status_ignore_;
MPI_F08_status* MPI_F08_STATUSES_IGNORE = &mpi_f08_statuses_ignore_;
}
#pragma GCC visibility pop
