! Each PE leaves a line in the buffer of a unit. PE 0 then ends the job, while the others wait or compute.
program global_exit
  implicit none
  integer :: shmem_my_pe, me
  integer, volatile :: counter = 0
  character(len=20) :: name

  call shmem_init()
  me = shmem_my_pe()
  write (name, '(a,i0)') 'unit.', me
  open (10, file=name, status='replace')
  write (10, '(a,i0)') 'PE ', me
  call shmem_barrier_all()
  if (me == 0) call shmem_global_exit(9)
  do while (me == 1)
    counter = 1 - counter
  end do
  call shmem_barrier_all()
end program
