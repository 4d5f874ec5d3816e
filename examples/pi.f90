! Computes pi by the midpoint rule. The PEs take batches of intervals from a shared counter.
!
!     oshfort -O2 pi.f90 -o pi && oshrun -n 4 ./pi
program pi
    implicit none
    include 'shmem.fh'
    integer :: shmem_my_pe, shmem_n_pes, shmem_int4_finc
    integer, parameter :: batches = 200, batch_size = 10000
    real(8), parameter :: width = 1d0 / (batches * batch_size)

    ! Saved variables are symmetric, as are common blocks.
    integer(4), save :: next_batch = 0
    integer, save :: sync(SHMEM_REDUCE_SYNC_SIZE) = SHMEM_SYNC_VALUE
    real(8), save :: part = 0, total, work(SHMEM_REDUCE_MIN_WRKDATA_SIZE)
    integer :: batch, i

    call shmem_init()
    do
        batch = shmem_int4_finc(next_batch, 0)
        if (batch >= batches) exit
        do i = batch * batch_size, (batch + 1) * batch_size - 1
            part = part + width * 4 / (1 + ((i + 0.5d0) * width)**2)
        end do
    end do
    call shmem_real8_sum_to_all(total, part, 1, 0, 0, shmem_n_pes(), work, sync)

    if (abs(total - acos(-1d0)) > 1d-9) then
        print *, 'wrong result:', total
        call shmem_global_exit(1)
    end if
    if (shmem_my_pe() == 0) print '(a, f12.10, a, i0, a)', 'pi is ', total, ', by ', shmem_n_pes(), ' PEs'
    call shmem_finalize()
end program pi
