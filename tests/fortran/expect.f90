! Ends the job unless the condition holds.
subroutine expect(condition, what)
  implicit none
  logical, intent(in) :: condition
  character(len=*), intent(in) :: what

  if (.not. condition) error stop 'FAILED: ' // what
end subroutine
