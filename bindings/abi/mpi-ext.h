/* Where programs that were written for Open MPI look for extensions. Tern's are in mpi.h; these macros announce them.
 */
#ifndef TERN_MPI_EXT_H
#define TERN_MPI_EXT_H

#include "mpi.h"

#define OMPI_HAVE_MPI_EXT 1
#define OMPI_HAVE_MPI_EXT_FTMPI 1
#define OMPI_HAVE_MPIX_COMM_GET_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ACK_FAILED 1
#define OMPI_HAVE_MPIX_COMM_ISHRINK 1

/* MPIX_Query_cuda_support() tells whether this machine has the driver. */
#define OMPI_HAVE_MPI_EXT_CUDA 1
#define MPIX_CUDA_AWARE_SUPPORT 1
#define OMPI_HAVE_MPI_EXT_ROCM 1
#define MPIX_ROCM_AWARE_SUPPORT 0

#endif
