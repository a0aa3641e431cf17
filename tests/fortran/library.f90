! A shared library has its own copies of the common blocks.
subroutine count_ranks(count)
  implicit none
  include 'mpif.h'
  integer :: count, ierror

  count = 1
  call MPI_Allreduce(MPI_IN_PLACE, count, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
end subroutine
