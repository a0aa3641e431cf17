! The strings and callbacks of spawning, sessions and files. The program spawns itself.
module representation
  use mpi_f08
  use, intrinsic :: iso_c_binding
  implicit none
contains
  subroutine write_negated(userbuf, datatype, count, filebuf, position, extra_state, ierror)
    type(c_ptr), value :: userbuf, filebuf
    type(MPI_Datatype) :: datatype
    integer :: count, ierror
    integer(MPI_OFFSET_KIND) :: position
    integer(MPI_ADDRESS_KIND) :: extra_state
    integer, pointer :: from(:), to(:)
    call c_f_pointer(userbuf, from, [position + count])
    call c_f_pointer(filebuf, to, [count])
    to = int(extra_state) - from(position + 1:)
    ierror = merge(MPI_SUCCESS, MPI_ERR_TYPE, datatype == MPI_INTEGER)
  end subroutine

  subroutine extent_in_file(datatype, extent, extra_state, ierror)
    type(MPI_Datatype) :: datatype
    integer(MPI_ADDRESS_KIND) :: extent, extra_state, lower_bound
    integer :: ierror
    call MPI_Type_get_extent(datatype, lower_bound, extent, ierror)
  end subroutine
end module

program services
  use representation
  implicit none
  type(MPI_Comm) :: parent
  character(len=4096) :: self
  character(len=16) :: words

  call MPI_Init()
  call MPI_Comm_get_parent(parent)
  if (parent == MPI_COMM_NULL) then
    call get_command_argument(0, self)
    call spawning
    call sessions
    call files
  else
    call get_command_argument(command_argument_count(), words)
    if (command_argument_count() == 0) words = 'none'
    call MPI_Send(words, len(words), MPI_CHARACTER, 0, command_argument_count(), parent)
    call MPI_Comm_disconnect(parent)
  end if
  call MPI_Finalize()

contains

  subroutine expect_child(children, child, argument_count, last_argument)
    type(MPI_Comm), intent(in) :: children
    integer, intent(in) :: child, argument_count
    character(len=*), intent(in) :: last_argument
    type(MPI_Status) :: status
    integer :: rank

    call MPI_Comm_rank(children, rank)
    if (rank /= 0) return
    call MPI_Recv(words, len(words), MPI_CHARACTER, child, MPI_ANY_TAG, children, status)
    call expect(status%MPI_TAG == argument_count .and. words == last_argument, 'the arguments of a child')
  end subroutine

  subroutine spawning
    type(MPI_Comm) :: children
    character(len=8) :: arguments(2, 3)
    integer :: codes(2)

    call MPI_Comm_spawn(self, MPI_ARGV_NULL, 1, MPI_INFO_NULL, 0, MPI_COMM_WORLD, children, MPI_ERRCODES_IGNORE)
    call expect_child(children, 0, 0, 'none')
    call MPI_Comm_disconnect(children)

    arguments(1, :) = ['a    ', ' b c ', '     ']
    arguments(2, :) = ['d', ' ', 'e']
    codes = -1
    call MPI_Comm_spawn_multiple(2, [self, self], arguments, [1, 1], [MPI_INFO_NULL, MPI_INFO_NULL], 0, MPI_COMM_WORLD, &
                                 children, codes)
    call expect(all(codes == MPI_SUCCESS), 'the codes of the children')
    call expect_child(children, 0, 2, 'b c')
    call expect_child(children, 1, 1, 'd')
    call MPI_Comm_disconnect(children)
  end subroutine

  subroutine sessions
    type(MPI_Session) :: session
    integer :: length

    call MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, session)
    words = 'kept'
    length = 0
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, words)
    call expect(length == len('mpi://WORLD') .and. words == 'kept', 'the length of a name')
    call MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, length, words)
    call expect(words == 'mpi://WORLD', 'the name of a process set')
    call MPI_Session_finalize(session)
  end subroutine

  subroutine files
    type(MPI_File) :: file
    integer :: rank, values(6)

    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    call MPI_Register_datarep('negated  ', MPI_CONVERSION_FN_NULL, write_negated, extent_in_file, 100_MPI_ADDRESS_KIND)
    call MPI_File_open(MPI_COMM_WORLD, trim(self) // '.data  ', &
                       MPI_MODE_CREATE + MPI_MODE_RDWR + MPI_MODE_DELETE_ON_CLOSE, MPI_INFO_NULL, file)
    call MPI_File_set_errhandler(file, MPI_ERRORS_ARE_FATAL)
    call MPI_File_set_view(file, 12_MPI_OFFSET_KIND * rank, MPI_INTEGER, MPI_INTEGER, 'negated', MPI_INFO_NULL)
    call MPI_File_write(file, [1, 2, 3], 3, MPI_INTEGER, MPI_STATUS_IGNORE)
    values = 0
    call MPI_File_read_at(file, 0_MPI_OFFSET_KIND, values(::2), 3, MPI_INTEGER, MPI_STATUS_IGNORE)
    call expect(all(values == [99, 0, 98, 0, 97, 0]), 'a representation of the program''s')
    call MPI_File_close(file)
  end subroutine
end program
