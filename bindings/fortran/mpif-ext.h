! Where programs that were written for Open MPI look for extensions.
! Tern's are in mpif.h; these constants announce them.
      integer, parameter :: OMPI_HAVE_MPI_EXT = 1
      integer, parameter :: OMPI_HAVE_MPI_EXT_FTMPI = 1
