! Neighbours put into each other's windows, with large indexed types on both sides. BINDING is as in wrong_kind.F90.
#if BINDING == 3
#define HANDLE(name) type(name)
#else
#define HANDLE(name) integer
#endif
program windows
#if BINDING == 2
  use mpi
#elif BINDING == 3
  use mpi_f08
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
#endif
  integer, parameter :: blocks = 100000
  integer(MPI_ADDRESS_KIND), parameter :: shift = 5, bytes = 4 * (3 * blocks + shift)
  integer, allocatable, asynchronous :: window(:), source(:)
  integer :: rank, ranks, next, previous, ierror, i
  integer(MPI_ADDRESS_KIND) :: attribute
  logical :: found
  HANDLE(MPI_Win) :: win
  HANDLE(MPI_Datatype) :: every_second, every_third_backwards

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  next = modulo(rank + 1, ranks)
  previous = modulo(rank - 1, ranks)
  allocate(window(bytes / 4), source=-1)
  source = [(i + rank, i = 1, 2 * (size(window) - shift) / 3)]
  call MPI_Type_indexed(blocks, [(1, i = 1, size(source) / 2)], source(1::2) - 1 - rank, MPI_INTEGER, every_second, ierror)
  call MPI_Type_create_indexed_block(blocks, 1, 3 * (blocks - (source(:blocks) - rank)), MPI_INTEGER, &
                                     every_third_backwards, ierror)
  call MPI_Type_commit(every_second, ierror)
  call MPI_Type_commit(every_third_backwards, ierror)

  call MPI_Win_create(window, bytes, 4, MPI_INFO_NULL, MPI_COMM_WORLD, win, ierror)
  call MPI_Win_get_attr(win, MPI_WIN_SIZE, attribute, found, ierror)
  call expect(found .and. attribute == bytes, 'MPI_WIN_SIZE')
  call MPI_Win_fence(0, win, ierror)
  call MPI_Put(source, 1, every_second, next, shift, 1, every_third_backwards, win, ierror)
  call MPI_Win_fence(MPI_MODE_NOSUCCEED, win, ierror)
  call expect(all(window(shift + 3 * blocks - 2:shift + 1:-3) == source(1::2) - rank + previous), 'the data')
  call expect(count(window /= -1) == blocks, 'the gaps')

  call MPI_Barrier(MPI_COMM_WORLD, ierror)
  call MPIX_Win_lock_range(MPI_LOCK_EXCLUSIVE, next, 0_MPI_ADDRESS_KIND, shift, win, ierror)
#if BINDING == 3
  call MPI_Accumulate(source(1:9:2), 5, MPI_INTEGER, next, 0_MPI_ADDRESS_KIND, 5, MPI_INTEGER, MPI_SUM, win)
#else
  source(:5) = source(1:9:2)
  call MPI_Accumulate(source, 5, MPI_INTEGER, next, 0_MPI_ADDRESS_KIND, 5, MPI_INTEGER, MPI_SUM, win, ierror)
#endif
  call MPIX_Win_unlock_range(next, 0_MPI_ADDRESS_KIND, shift, win, ierror)
  call MPI_Win_free(win, ierror)
  call expect(all(window(:5) == [0, 2, 4, 6, 8] + previous), 'an update under a range lock')
  call MPI_Type_free(every_second, ierror)
  call MPI_Type_free(every_third_backwards, ierror)
  deallocate(window, source)
  call MPI_Finalize(ierror)
end program
