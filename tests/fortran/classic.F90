! The mpi module, or with -DHEADER mpif.h: each way in which an argument differs from C's.
module binding
#ifdef HEADER
  implicit none
  include 'mpif.h'
#else
  use mpi
  implicit none
#endif
  integer :: rank, ranks, ierror
  integer :: seen_handle, seen_code
contains
  subroutine add_integers(in, inout, length, datatype)
    integer :: length, datatype, in(length), inout(length)
    seen_handle = datatype
    inout = inout + in
  end subroutine

  subroutine note_error(comm, code)
    integer :: comm, code
    seen_handle = comm
    seen_code = code
  end subroutine

  subroutine add_state(comm, keyval, state, in, out, flag, code)
    integer :: comm, keyval, code
    integer(MPI_ADDRESS_KIND) :: state, in, out
    logical :: flag
    seen_handle = comm
    out = in + state
    flag = keyval /= MPI_KEYVAL_INVALID
    code = MPI_SUCCESS
  end subroutine

  subroutine note_deletion(comm, keyval, value, state, code)
    integer :: comm, keyval, value, state, code
    seen_handle = comm
    seen_code = value + state
    code = merge(MPI_SUCCESS, MPI_ERR_KEYVAL, keyval /= MPI_KEYVAL_INVALID)
  end subroutine

  subroutine query_request(state, status, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: status(MPI_STATUS_SIZE), code
    call MPI_Status_set_elements(status, MPI_INTEGER, int(state), code)
  end subroutine

  subroutine free_request(state, code)
    integer(MPI_ADDRESS_KIND) :: state
    integer :: code
    state = state + 1
    code = MPI_SUCCESS
  end subroutine
end module

program classic
  use binding
  implicit none

  call MPI_Init(ierror)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, ierror)
  call MPI_Comm_size(MPI_COMM_WORLD, ranks, ierror)
  call expect(MPI_Wtime() > 0 .and. MPI_Wtick() < 1, 'the clock')
  call statuses_and_indices
  call sentinels
  call arrays_of_handles
  call strings
  call logicals
  call callbacks
  call attributes
  call memory
  call MPI_Finalize(ierror)

contains

  subroutine statuses_and_indices
    integer, parameter :: many = 100
    integer :: requests(many), values(many), indices(many), status(MPI_STATUS_SIZE), statuses(MPI_STATUS_SIZE, many)
    integer :: i, index, count

    do i = 1, many
      call MPI_Irecv(values(i), 1, MPI_INTEGER, MPI_ANY_SOURCE, i, MPI_COMM_SELF, requests(i), ierror)
    end do
    call MPI_Send(70, 1, MPI_INTEGER, 0, 7, MPI_COMM_SELF, ierror)
    call MPI_Waitany(many, requests, index, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    call expect(index == 7 .and. status(MPI_TAG) == 7 .and. status(MPI_SOURCE) == 0 .and. count == 1, 'Waitany')
    call expect(requests(7) == MPI_REQUEST_NULL .and. values(7) == 70, 'a completed request')
    do i = 1, many
      if (i /= 7) call MPI_Send(i, 1, MPI_INTEGER, 0, i, MPI_COMM_SELF, ierror)
    end do
    call MPI_Waitsome(many, requests, count, indices, statuses, ierror)
    call expect(count > 0 .and. all(statuses(MPI_TAG, :count) == indices(:count)), 'Waitsome')
    call MPI_Waitall(many, requests, MPI_STATUSES_IGNORE, ierror)
    call MPI_Waitany(many, requests, index, MPI_STATUS_IGNORE, ierror)
    call expect(index == MPI_UNDEFINED, 'Waitany on null requests')
    call expect(all(MPI_STATUS_IGNORE == 0) .and. all(MPI_STATUSES_IGNORE == 0), 'ignored statuses are not written')
  end subroutine

  subroutine sentinels
    integer, volatile :: value
    integer :: absolute, graph, sources, destinations, sum(1)
    integer(MPI_ADDRESS_KIND) :: address(1)
    logical :: weighted

    sum = 1
    call MPI_Allreduce(MPI_IN_PLACE, sum, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
    call expect(sum(1) == ranks, 'MPI_IN_PLACE')
    call expect(ranks_counted_in_library() == ranks, 'MPI_IN_PLACE in a shared library')

    value = rank + 5
    call MPI_Get_address(value, address(1), ierror)
    call MPI_Type_create_struct(1, [1], address, [MPI_INTEGER], absolute, ierror)
    call MPI_Type_commit(absolute, ierror)
    call MPI_Bcast(MPI_BOTTOM, 1, absolute, 0, MPI_COMM_WORLD, ierror)
    call MPI_Type_free(absolute, ierror)
    call expect(value == 5 .and. absolute == MPI_DATATYPE_NULL, 'MPI_BOTTOM')
    call expect(MPI_Aint_diff(MPI_Aint_add(address(1), 8_MPI_ADDRESS_KIND), address(1)) == 8, 'address arithmetic')

    call MPI_Dist_graph_create_adjacent(MPI_COMM_WORLD, 1, [rank], MPI_UNWEIGHTED, 1, [rank], MPI_UNWEIGHTED, &
                                        MPI_INFO_NULL, .false., graph, ierror)
    call MPI_Dist_graph_neighbors_count(graph, sources, destinations, weighted, ierror)
    call expect(.not. weighted, 'MPI_UNWEIGHTED')
    call MPI_Comm_free(graph, ierror)
  end subroutine

  integer function ranks_counted_in_library()
    call count_ranks(ranks_counted_in_library)
  end function

  subroutine arrays_of_handles
    integer :: pair, types(ranks), sent(2, ranks), received(2, ranks), ones(ranks), offsets(ranks), request, i
    integer :: integers(1), found(2)
    integer(MPI_ADDRESS_KIND) :: addresses(1)

    call MPI_Type_contiguous(2, MPI_INTEGER, pair, ierror)
    call MPI_Type_commit(pair, ierror)
    types = pair
    sent = rank
    ones = 1
    offsets = [(8 * i, i = 0, ranks - 1)]
    call MPI_Ialltoallw(sent, ones, offsets, types, received, ones, offsets, types, MPI_COMM_WORLD, request, ierror)
    call MPI_Wait(request, MPI_STATUS_IGNORE, ierror)
    call expect(all(received(2, :) == offsets / 8), 'Ialltoallw')
    found = -7
    call MPI_Type_get_contents(pair, 1, 0, 2, integers, addresses, found, ierror)
    call expect(all(found == [MPI_INTEGER, -7]), 'only the handles that there are get stored')
    call MPI_Type_free(pair, ierror)
  end subroutine

  subroutine strings
    character(len=MPI_MAX_OBJECT_NAME) :: name
    character(len=8) :: value
    integer :: info, length
    logical :: found

    call MPI_Comm_set_name(MPI_COMM_SELF, ' alone   ', ierror)
    name = repeat('?', len(name))
    call MPI_Comm_get_name(MPI_COMM_SELF, name, length, ierror)
    call expect(name == ' alone' .and. length == 6, 'a name loses its trailing blanks')

    call MPI_Info_create(info, ierror)
    call MPI_Info_set(info, '  key ', '  a value  ', ierror)
    length = 3
    call MPI_Info_get_string(info, 'key', length, value, found, ierror)
    call expect(found .and. value == 'a v' .and. length == 7, 'Info_get_string')
    call MPI_Info_get(info, 'other', len(value), value, found, ierror)
    call expect(.not. found .and. value == 'a v', 'a missing key')
    call MPI_Info_free(info, ierror)
  end subroutine

  subroutine logicals
    integer :: grid, dims(2), coords(2)
    logical :: periods(2)

    call MPI_Cart_create(MPI_COMM_WORLD, 2, [ranks, 1], [.false., .true.], .false., grid, ierror)
    call MPI_Cart_get(grid, 2, dims, periods, coords, ierror)
    call expect(all(periods .eqv. [.false., .true.]) .and. coords(1) == rank, 'Cart_get')
    call MPI_Comm_free(grid, ierror)
  end subroutine

  subroutine callbacks
    integer :: op, handler, comm, request, status(MPI_STATUS_SIZE), total(1), count
    integer(MPI_ADDRESS_KIND), volatile :: state

    call MPI_Op_create(add_integers, .true., op, ierror)
    total = 3
    call MPI_Reduce_local([4], total, 1, MPI_INTEGER, op, ierror)
    call expect(total(1) == 7 .and. seen_handle == MPI_INTEGER, 'an operation')
    call MPI_Op_free(op, ierror)

    call MPI_Comm_dup(MPI_COMM_WORLD, comm, ierror)
    call MPI_Comm_create_errhandler(note_error, handler, ierror)
    call MPI_Comm_set_errhandler(comm, handler, ierror)
    call MPI_Send(total, 1, MPI_INTEGER, ranks, 0, comm, ierror)
    call expect(ierror == MPI_ERR_RANK .and. seen_code == ierror .and. seen_handle == comm, 'an error handler')
    call MPI_Errhandler_free(handler, ierror)
    call MPI_Comm_free(comm, ierror)

    state = 9
    call MPI_Grequest_start(query_request, free_request, free_request, state, request, ierror)
    state = 0
    call MPI_Grequest_complete(request, ierror)
    call MPI_Wait(request, status, ierror)
    call MPI_Get_count(status, MPI_INTEGER, count, ierror)
    call expect(count == 9 .and. state == 10, 'a generalised request')
  end subroutine

  subroutine attributes
    integer(MPI_ADDRESS_KIND), parameter :: large = 2_MPI_ADDRESS_KIND**40
    integer(MPI_ADDRESS_KIND) :: value
    integer :: key, old_key, copy, old_value
    logical :: found

    call MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, value, found, ierror)
    call expect(found .and. value == huge(0), 'a predefined attribute')
    call MPI_Comm_create_keyval(add_state, MPI_COMM_NULL_DELETE_FN, key, large, ierror)
    call MPI_Keyval_create(MPI_DUP_FN, note_deletion, old_key, 100, ierror)
    call MPI_Comm_set_attr(MPI_COMM_WORLD, key, large, ierror)
    call MPI_Attr_put(MPI_COMM_WORLD, old_key, -3, ierror)
    call MPI_Comm_dup(MPI_COMM_WORLD, copy, ierror)
    call MPI_Comm_get_attr(copy, key, value, found, ierror)
    call expect(value == 2 * large .and. seen_handle == MPI_COMM_WORLD, 'a copied attribute')
    call MPI_Attr_get(copy, old_key, old_value, found, ierror)
    call MPI_Comm_get_attr(copy, old_key, value, found, ierror)
    call expect(old_value == -3 .and. value == -3, 'an attribute of MPI-1')
    call MPI_Comm_free(copy, ierror)
    call expect(seen_code == 97, 'a deleted attribute')
  end subroutine

  subroutine memory
    use, intrinsic :: iso_c_binding
    type(c_ptr) :: base
    integer, pointer :: array(:)
    integer :: space(1000), bytes

    call MPI_Alloc_mem(40_MPI_ADDRESS_KIND, MPI_INFO_NULL, base, ierror)
    call c_f_pointer(base, array, [10])
    array = 1
    call MPI_Free_mem(array, ierror)

    call MPI_Buffer_attach(space, 4000, ierror)
    space(1) = 11
    call MPI_Buffer_detach(space, bytes, ierror)
    call expect(bytes == 4000 .and. space(1) == 11, 'Buffer_detach stores no address')
  end subroutine
end program
