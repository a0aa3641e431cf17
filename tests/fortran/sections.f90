! Array sections in mpi_f08 against the model of a contiguous copy.
program sections
  use mpi_f08
  implicit none
  integer :: rank, ranks, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call expect(MPI_SUBARRAYS_SUPPORTED, 'MPI_SUBARRAYS_SUPPORTED')
  call every_count
  call components_and_assumed_size
  call allocated_by_assignment
  call derived_datatype
  call collectives
  call refusals
  call MPI_Finalize()

contains

  subroutine every_count
    integer, asynchronous :: from(5, 4, 3), to(6, 5, 4)
    integer :: model(6, 5, 4), stream(24), count
    type(MPI_Request) :: requests(2)

    from = reshape([(i, i = 1, size(from))], shape(from))
    do count = 0, size(stream)
      to = 0
      call MPI_Irecv(to(6:1:-2, 2:5, 1:4:3), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(1))
      call MPI_Isend(from(2:5, 1:4:2, :), count, MPI_INTEGER, 0, 0, MPI_COMM_SELF, requests(2))
      call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
      stream = pack(from(2:5, 1:4:2, :), .true.)
      stream(count + 1:) = 0
      model = 0
      model(6:1:-2, 2:5, 1:4:3) = reshape(stream, [3, 4, 2])
      call expect(all(to == model), 'a strided message')
    end do
  end subroutine

  subroutine components_and_assumed_size
    type particle
      complex :: position
      integer :: label
    end type
    type(particle), target :: particles(3)
    complex, pointer :: positions(:)
    real :: parts(2, 3)

    particles = [(particle(cmplx(i, -i), 0), i = 1, 3)]
    positions => particles%position
    call receive_own(positions, parts)
    call expect(all(nint(parts(1, :)) == [1, 2, 3] .and. nint(parts(2, :)) == [-1, -2, -3]), 'components')
  end subroutine

  subroutine receive_own(positions, parts)
    complex, pointer :: positions(:)
    real :: parts(2, *)
    call MPI_Sendrecv(positions, 6, MPI_REAL, 0, 0, parts, 6, MPI_REAL, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
  end subroutine

  subroutine allocated_by_assignment
    integer, allocatable, save :: from(:, :)
    integer :: to(2, 3)

    from = reshape([(i + rank, i = 1, 6)], [2, 3])
    call MPI_Sendrecv(from, 6, MPI_INTEGER, 0, 0, to, 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call expect(all(to == from), 'an array that an assignment allocated')
  end subroutine

  subroutine derived_datatype
    integer, asynchronous :: to(12)
    type(MPI_Datatype) :: alternate
    type(MPI_Request) :: request

    call MPI_Type_vector(3, 1, 2, MPI_INTEGER, alternate)
    call MPI_Type_commit(alternate)
    to = -1
    call MPI_Irecv(to(::2), 1, alternate, 0, 0, MPI_COMM_SELF, request)
    call MPI_Send([1, 2, 3], 3, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(to(::4) == [1, 2, 3]) .and. count(to == -1) == 9, 'a vector within a section')
    call MPI_Type_free(alternate)
  end subroutine

  subroutine collectives
    integer, asynchronous :: own(2, 4), sums(3, 4)
    integer :: gathered(2, ranks), round
    type(MPI_Request) :: request

    gathered = -1
    call MPI_Allgather(rank, 1, MPI_INTEGER, gathered(2, :), 1, MPI_INTEGER, MPI_COMM_WORLD)
    call expect(all(gathered(1, :) == -1 .and. gathered(2, :) == [(i, i = 0, ranks - 1)]), 'Allgather into a row')

    sums = 1
    call MPI_Iallreduce(MPI_IN_PLACE, sums(2, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
    call expect(all(sums(2, :) == ranks .and. sums(1, :) == 1), 'Iallreduce in a row')

    call MPI_Allreduce_init(own(1, :), sums(3, :), 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, request)
    do round = 1, 3
      own = round
      call MPI_Start(request)
      call MPI_Wait(request, MPI_STATUS_IGNORE)
      call expect(all(sums(3, :) == round * ranks), 'a persistent Allreduce between rows')
    end do
    sums = 0
    call MPI_Request_free(request)
    call expect(all(sums == 0), 'freeing an inactive request stores nothing')
  end subroutine

  subroutine refusals
    integer :: values(10), ierror

    values = 0
    call MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN)
    call MPI_Send(values(::2), 6, MPI_INTEGER, 0, 0, MPI_COMM_SELF, ierror)
    call expect(ierror == MPI_ERR_BUFFER, 'a count beyond the section')
    call MPI_Buffer_attach(values(::2), 20, ierror)
    call expect(ierror == MPI_ERR_BUFFER, 'a strided buffer to attach')
  end subroutine
end program
