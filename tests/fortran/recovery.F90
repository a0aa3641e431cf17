! The last rank dies, and the others recover. BINDING is as in wrong_kind.F90.
#if BINDING == 3
#define HANDLE(name) type(name)
#else
#define HANDLE(name) integer
#endif
program recovery
#if BINDING == 2
  use mpi
  use mpi_ext
#elif BINDING == 3
  use mpi_f08
  use mpi_f08_ext
#endif
  implicit none
#if BINDING == 1
  include 'mpif.h'
  include 'mpif-ext.h'
  volatile :: flag
#endif
  integer :: rank, ranks, flag, count, code, class, ierror
  integer(MPI_ADDRESS_KIND) :: tolerant
  logical :: found, revoked
  HANDLE(MPI_Comm) :: comm, shrunken
  HANDLE(MPI_Group) :: group
  HANDLE(MPI_Request) :: request

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call MPI_Comm_get_attr(MPI_COMM_WORLD, MPIX_FT, tolerant, found, ierror)
  call expect(found .and. tolerant == 1 .and. OMPI_HAVE_MPI_EXT_FTMPI == 1, 'the announcements')
  call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
  call MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN, ierror)

  flag = ibclr(255, rank)
  call MPIX_Comm_agree(comm, flag, ierror)
  call expect(ierror == MPI_SUCCESS .and. flag == 256 - 2**ranks, 'MPIX_Comm_agree')
  if (rank == ranks - 1) stop

  ! An optimiser must not keep the flag's earlier value across the wait.
  flag = ibclr(255, rank)
  call MPIX_Comm_iagree(comm, flag, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, code)
  count = flag
  call MPI_Error_class(code, class, ierror)
  call expect(class == MPIX_ERR_PROC_FAILED .and. count == 256 - 2**(ranks - 1), 'MPIX_Comm_iagree')

  call MPIX_Comm_get_failed(comm, group, ierror)
  call expect_one(group)
  call MPIX_Comm_ack_failed(comm, 0, count, ierror)
  call expect(count == 0, 'MPIX_Comm_ack_failed')
  call MPIX_Comm_failure_ack(comm, ierror)
  call MPIX_Comm_failure_get_acked(comm, group, ierror)
  call expect_one(group)

  call MPIX_Comm_is_revoked(MPI_COMM_WORLD, revoked, ierror)
  call expect(.not. revoked, 'MPIX_Comm_is_revoked')
  call PMPIX_Comm_revoke(comm, ierror)
  call MPIX_Comm_is_revoked(comm, revoked, ierror)
  call MPI_Barrier(comm, code)
  call MPI_Error_class(code, class, ierror)
  call expect(revoked .and. class == MPIX_ERR_REVOKED, 'MPIX_Comm_revoke')

  call MPIX_Comm_shrink(comm, shrunken, ierror)
  call expect_survivors(shrunken)
  call MPIX_Comm_ishrink(comm, shrunken, request, ierror)
  call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
  call expect_survivors(shrunken)
  call MPI_Comm_free(comm, ierror)
  call MPI_Finalize(ierror)
  if (rank == 0) print '(a)', 'recovered'

contains

  subroutine expect_one(failed)
    HANDLE(MPI_Group) :: failed

    call MPI_Group_size(failed, count, ierror)
    call expect(count == 1, 'the failed group')
    call MPI_Group_free(failed, ierror)
  end subroutine

  subroutine expect_survivors(survivors)
    HANDLE(MPI_Comm) :: survivors

    call MPI_Allreduce(1, count, 1, MPI_INTEGER, MPI_SUM, survivors, ierror)
    call expect(count == ranks - 1, 'the shrunken communicator')
    call MPI_Comm_free(survivors, ierror)
  end subroutine
end program
