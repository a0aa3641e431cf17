! What differs among the ABIs in mpi_f08: statuses, sentinels, the passing of buffers and the profiling names.
program statuses
    use mpi_f08
    implicit none
    type(MPI_Status) :: status
    type(MPI_Request) :: requests(2)
    integer :: rank, ranks, count
    integer, asynchronous :: values(2, 2)

    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call PMPI_Comm_size(MPI_COMM_WORLD, ranks)
    values = 1
    call PMPI_Allreduce(MPI_IN_PLACE, values, 4, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call expect(all(values == ranks), 'MPI_IN_PLACE')

    call MPI_Sendrecv(rank, 1, MPI_INTEGER, rank, 17, values, 4, MPI_INTEGER, rank, MPI_ANY_TAG, MPI_COMM_WORLD, status)
    call MPI_Get_count(status, MPI_INTEGER, count)
    call expect(status%MPI_SOURCE == rank .and. status%MPI_TAG == 17 .and. count == 1, 'a status')

    call MPI_Isend(ranks, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, requests(1))
    call MPI_Irecv(values, 1, MPI_INTEGER, 0, 5, MPI_COMM_SELF, requests(2))
    call MPI_Probe(MPI_PROC_NULL, 5, MPI_COMM_SELF, MPI_STATUS_IGNORE)
    call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE)
    call expect(all(requests == MPI_REQUEST_NULL) .and. values(1, 1) == ranks, 'requests')
    call expect(MPI_STATUS_IGNORE%MPI_TAG == 0 .and. MPI_STATUSES_IGNORE(1)%MPI_TAG == 0, 'ignored statuses')
    call MPI_Finalize()
end program
