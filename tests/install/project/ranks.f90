program ranks
    use mpi_f08
    implicit none
    integer :: size

    call MPI_Init()
    call MPI_Comm_size(MPI_COMM_WORLD, size)
    print '("one of ", i0)', size
    call MPI_Finalize()
end program
