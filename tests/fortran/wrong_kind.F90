! Compiles only if the stride has the kind of an address. BINDING is 1 for mpif.h, 2 for mpi and 3 for mpi_f08.
program wrong_kind
#if BINDING == 1
  include 'mpif.h'
  integer :: new
#elif BINDING == 2
  use mpi
  integer :: new
#else
  use mpi_f08
  type(MPI_Datatype) :: new
#endif
  integer(STRIDE_KIND) :: stride = 8
  call MPI_Type_create_hvector(2, 1, stride, MPI_INTEGER, new, ierror)
end program
