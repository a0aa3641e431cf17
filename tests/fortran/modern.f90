! The mpi_f08 module, with C and a profiling layer in the same program.
module probes
  use, intrinsic :: iso_c_binding
  use mpi_f08, only: MPI_Datatype, MPI_COUNT_KIND
  implicit none
  integer :: barriers = 0
  type(MPI_Datatype) :: seen_type

  interface
    integer(c_int) function check_in_c(comm, keyval, status, ignored) bind(c)
      use mpi_f08
      import c_int
      integer(c_int), value :: comm, keyval
      type(MPI_Status) :: status, ignored
    end function
  end interface
contains
  subroutine keep_larger(in, inout, length, datatype)
    type(c_ptr), value :: in, inout
    integer(MPI_COUNT_KIND) :: length
    type(MPI_Datatype) :: datatype
    integer, pointer :: left(:), right(:)
    call c_f_pointer(in, left, [length])
    call c_f_pointer(inout, right, [length])
    right = max(left, right)
    seen_type = datatype
  end subroutine
end module

subroutine MPI_Barrier_f08(comm, ierror)
  use mpi_f08, only: MPI_Comm, PMPI_Barrier
  use probes
  type(MPI_Comm), intent(in) :: comm
  integer, optional, intent(out) :: ierror
  barriers = barriers + 1
  call PMPI_Barrier(comm, ierror)
end subroutine

program modern
  use mpi_f08
  use probes
  implicit none
  integer :: rank, ranks

  call MPI_Init()
  call MPI_Comm_rank(comm=MPI_COMM_WORLD, rank=rank)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks)
  call MPI_Barrier(MPI_COMM_WORLD)
  call expect(barriers == 1, 'the profiling interface')
  call large_counts
  call sized_types
  call buffers
  call with_c
  call MPI_Finalize()

contains

  subroutine large_counts
    type(MPI_Datatype) :: huge_type
    type(MPI_Op) :: op
    integer(MPI_COUNT_KIND) :: bytes
    integer :: small, values(2)

    call MPI_Type_contiguous(2_MPI_COUNT_KIND**33, MPI_INTEGER, huge_type)
    call MPI_Type_size(huge_type, bytes)
    call MPI_Type_size(huge_type, small)
    call expect(bytes == 2_MPI_COUNT_KIND**35 .and. small == MPI_UNDEFINED, 'a large size')
    call expect(huge_type /= MPI_DATATYPE_NULL, 'unequal handles')
    call MPI_Type_free(huge_type)
    call expect(huge_type == MPI_DATATYPE_NULL, 'equal handles')

    call MPI_Op_create_c(keep_larger, .true., op)
    values = [1, 9]
    call MPI_Reduce_local([5, 5], values, 2_MPI_COUNT_KIND, MPI_INTEGER, op)
    call expect(all(values == [5, 9]) .and. seen_type == MPI_INTEGER, 'an operation with a large count')
    call MPI_Op_free(op)
  end subroutine

  subroutine sized_types
    integer, parameter :: widest = max(selected_real_kind(30), 8)  ! flang may be built without quadruple precision
    real(widest) :: precise(2, 2)
    type(MPI_Datatype) :: matched, by_precision
    integer :: bytes

    call MPI_Sizeof(precise, bytes)
    call MPI_Type_match_size(MPI_TYPECLASS_REAL, bytes, matched)
    call MPI_Type_create_f90_real(precision(precise), MPI_UNDEFINED, by_precision)
    precise = 1 + epsilon(precise) * 64
    call MPI_Allreduce(MPI_IN_PLACE, precise, 4, by_precision, MPI_SUM, MPI_COMM_WORLD)
    call expect(matched == merge(MPI_REAL16, MPI_REAL8, widest == 16), 'the datatype of a size')
    call expect(all(precise > ranks .and. precise < ranks + 1e-6), 'the widest precision')
  end subroutine

  subroutine buffers
    integer, target :: space(1000)
    integer :: bytes, value
    type(c_ptr) :: detached

    call MPI_Buffer_attach(space, 4000)
    call MPI_Buffer_detach(detached, bytes)
    call expect(c_associated(detached, c_loc(space)), 'Buffer_detach gives the address')
    call MPI_Buffer_attach(MPI_BUFFER_AUTOMATIC, 0)
    call MPI_Bsend(rank, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF)
    call MPI_Recv(value, 1, MPI_INTEGER, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_F_sync_reg(value)
    call expect(value == rank .and. MPI_STATUS_IGNORE%MPI_TAG == 0, 'MPI_BUFFER_AUTOMATIC')
    call MPI_Buffer_detach(detached, bytes)
  end subroutine

  subroutine with_c
    type(MPI_Comm) :: comm
    type(MPI_Status) :: status
    integer :: keyval, value, old_status(MPI_STATUS_SIZE)
    integer(MPI_ADDRESS_KIND) :: attribute
    logical :: found

    call MPI_Comm_dup(MPI_COMM_SELF, comm)
    call MPI_Comm_create_keyval(MPI_COMM_DUP_FN, MPI_COMM_NULL_DELETE_FN, keyval, 0_MPI_ADDRESS_KIND)
    call MPI_Comm_set_attr(comm, keyval, 42_MPI_ADDRESS_KIND)
    call MPI_Sendrecv(rank, 1, MPI_INTEGER, 0, 17, value, 1, MPI_INTEGER, 0, 17, comm, status)
    call expect(check_in_c(comm%MPI_VAL, keyval, status, MPI_STATUS_IGNORE) /= 0, 'what C sees')
    call MPI_Comm_get_attr(comm, keyval, attribute, found)
    call expect(attribute == 1234, 'a pointer from C is its address')
    call MPI_Status_f082f(status, old_status)
    call expect(old_status(MPI_TAG) == 17, 'a status as an array')
    call MPI_Comm_free(comm)
  end subroutine
end program
