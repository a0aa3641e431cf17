! Sections of an array on a GPU: one that becomes a datatype, and ones that must be copied.
program gpu
  use, intrinsic :: iso_c_binding
  use mpi_f08
  implicit none
  interface
    integer(c_int) function cuInit(flags) bind(c, name='cuInit')
      import
      integer(c_int), value :: flags
    end function
    integer(c_int) function retain(context, device) bind(c, name='cuDevicePrimaryCtxRetain')
      import
      type(c_ptr) :: context
      integer(c_int), value :: device
    end function
    integer(c_int) function set_current(context) bind(c, name='cuCtxSetCurrent')
      import
      type(c_ptr), value :: context
    end function
    integer(c_int) function allocate_on_device(address, bytes) bind(c, name='cuMemAlloc_v2')
      import
      type(c_ptr) :: address
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function copy(to, from, bytes) bind(c, name='cuMemcpy')
      import
      type(c_ptr), value :: to, from
      integer(c_size_t), value :: bytes
    end function
    integer(c_int) function synchronize() bind(c, name='cuCtxSynchronize')
      import
    end function
  end interface
  integer, target, asynchronous :: model(6, 5), found(6, 5)
  integer, pointer, asynchronous :: on_device(:, :)
  type(c_ptr) :: context, address
  integer :: rank, i

  call MPI_Init()
  call MPI_Comm_rank(MPI_COMM_WORLD, rank)
  model = reshape([(i + 100 * rank, i = 1, size(model))], shape(model))
  call expect(cuInit(0) == 0, 'cuInit')
  call expect(retain(context, 0) == 0, 'a context')
  call expect(set_current(context) == 0, 'a current context')
  call expect(allocate_on_device(address, c_sizeof(model)) == 0, 'device memory')
  call expect(copy(address, c_loc(model), c_sizeof(model)) == 0, 'a copy to the device')
  call expect(synchronize() == 0, 'the end of that copy')
  call c_f_pointer(address, on_device, shape(model))

  call communicate(model)
  call communicate(on_device)
  call expect(copy(c_loc(found), address, c_sizeof(model)) == 0, 'a copy from the device')
  call expect(all(found == model), 'sections on a device')
  call MPI_Finalize()

contains

  subroutine communicate(array)
    integer, asynchronous :: array(:, :)
    type(MPI_Request) :: request

    call MPI_Bcast(array(2, :), 5, MPI_INTEGER, 1, MPI_COMM_WORLD)
    call MPI_Allreduce(array(1:5:2, 1:2), array(6:1:-2, 4:5), 6, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
    call MPI_Iallreduce(MPI_IN_PLACE, array(3, :), 5, MPI_INTEGER, MPI_MAX, MPI_COMM_WORLD, request)
    call MPI_Wait(request, MPI_STATUS_IGNORE)
  end subroutine
end program
