! Each family of the Fortran interface, on saved variables, a common block and the heap.
program routines
    implicit none
    include 'mpp/shmem.fh'
    integer :: shmem_my_pe, shmem_n_pes, my_pe, num_pes
    integer :: me, pes, left, right
    integer, save :: sync(SHMEM_SYNC_SIZE) = SHMEM_SYNC_VALUE

    call shmem_init()
    me = shmem_my_pe()
    pes = shmem_n_pes()
    left = mod(me + pes - 1, pes)
    right = mod(me + 1, pes)
    call expect(my_pe() == me .and. num_pes() == pes, 'the old names')
    call queries()
    call transfers()
    call atomics()
    call waits()
    call locks()
    call collectives()
    call heap()
    call shmem_finalize()

contains

    subroutine expect(holds, what)
        logical, intent(in) :: holds
        character(len=*), intent(in) :: what
        if (.not. holds) then
            print *, 'FAILED on PE', me, what
            call shmem_global_exit(1)
        end if
    end subroutine

    subroutine queries()
        character(len=SHMEM_MAX_NAME_LEN) :: name
        integer :: major, minor
        call shmem_info_get_name(name)
        call shmem_info_get_version(major, minor)
        call expect(name == SHMEM_VENDOR_STRING, 'the name')
        call expect(major == SHMEM_MAJOR_VERSION .and. minor == SHMEM_MINOR_VERSION, 'the version')
        call expect(shmem_pe_accessible(right) .and. .not. shmem_pe_accessible(pes), 'pe_accessible')
        call expect(shmem_addr_accessible(sync, right) .and. .not. shmem_addr_accessible(major, right), 'addr_accessible')
        call expect(shmem_ptr(sync, me) == loc(sync), 'ptr')
    end subroutine

    subroutine transfers()
        integer :: whole(6)
        double precision :: doubles(3)
        complex :: pairs(2)
        common /shared/ doubles, pairs, whole
        character(len=8), save :: text = '........'
        complex(8), save :: wide(2)
        complex(8) :: fetched(2)
        integer :: picked(2)
        whole = -1
        doubles = -1
        wide = [cmplx(me, 1, 8), cmplx(me, 2, 8)]
        call shmem_barrier_all()
        call shmem_integer_iput(whole, [me, 7, me + 1], 3, 2, 2, right)
        call shmem_double_put(doubles, [me + 0.5d0, 2d0], 2, right)
        call shmem_complex_put(pairs, [cmplx(me, 1), cmplx(me, 2)], 2, right)
        call shmem_character_put(text, 'abcdefgh', 3, right)
        call shmem_get128_nbi(fetched, wide, 2, right)
        call shmem_barrier(0, 0, pes, sync)
        call expect(all(whole == [left, -1, -1, left + 1, -1, -1]), 'integer_iput')
        call expect(all(doubles == [left + 0.5d0, 2d0, -1d0]), 'double_put')
        call expect(pairs(2) == cmplx(left, 2) .and. text == 'abc.....', 'complex_put and character_put')
        call expect(fetched(2) == cmplx(right, 2, 8), 'get128_nbi')
        call shmem_iget4(picked, whole, 1, 3, 2, right)
        call expect(all(picked == [me, me + 1]), 'iget4')
    end subroutine

    subroutine atomics()
        integer(4) :: shmem_int4_fadd, shmem_int4_cswap, shmem_swap
        integer(8) :: shmem_int8_finc, shmem_int8_fetch
        real(4) :: shmem_real4_swap
        real(8) :: shmem_real8_fetch
        integer(4), save :: short = 5
        integer(8), save :: long = 2_8**40
        real(4), save :: single = 1.5
        real(8), save :: double = 0
        call expect(shmem_int4_fadd(short, 2, right) == 5, 'fadd')
        call expect(shmem_int4_cswap(short, 7, 9, right) == 7, 'cswap')
        call expect(shmem_swap(short, 1, right) == 9, 'swap')
        call expect(shmem_int8_finc(long, right) == 2_8**40, 'finc')
        call shmem_int8_add(long, 2_8**40, right)
        call shmem_int8_inc(long, right)
        call shmem_real8_set(double, 2.5d0, right)
        call shmem_quiet()
        call expect(shmem_int8_fetch(long, right) == 2_8**41 + 2, 'add and inc')
        call expect(shmem_real4_swap(single, 0.0, right) == 1.5, 'real4_swap')
        call expect(shmem_real8_fetch(double, right) == 2.5d0, 'real8_set')
    end subroutine

    ! A wait whose constant differed from C's would never end.
    subroutine waits()
        integer, save, volatile :: flag = 0
        integer(8), save, volatile :: letter = 0
        call shmem_put8(letter, 3_8, 1, right)
        call shmem_fence()
        call shmem_integer_put(flag, 5, 1, right)
        call shmem_wait(flag, 0)
        call expect(letter == 3, 'fence')
        call shmem_wait_until(flag, SHMEM_CMP_EQ, 5)
        call shmem_int4_wait_until(flag, SHMEM_CMP_NE, 6)
        call shmem_int4_wait_until(flag, SHMEM_CMP_GT, 4)
        call shmem_int4_wait_until(flag, SHMEM_CMP_GE, 5)
        call shmem_int8_wait_until(letter, SHMEM_CMP_LT, 4_8)
        call shmem_int8_wait_until(letter, SHMEM_CMP_LE, 3_8)
    end subroutine

    ! The lock starts just before its counts wrap around, and must leave its neighbour alone.
    subroutine locks()
        integer :: shmem_test_lock
        integer, save :: lock(2) = [-983056, 77], count = 0
        integer :: round, seen
        do round = 1, 20
            if (mod(round, 2) == 0) then
                call shmem_set_lock(lock)
            else
                do while (shmem_test_lock(lock) /= 0)
                end do
            end if
            call shmem_integer_get(seen, count, 1, 0)
            call shmem_integer_put(count, seen + 1, 1, 0)
            call shmem_clear_lock(lock)
        end do
        call shmem_barrier_all()
        call shmem_integer_get(seen, count, 1, 0)
        call expect(seen == 20 * pes .and. lock(2) == 77, 'locks')
    end subroutine

    subroutine collectives()
        integer, save :: mine(16), all4(16), work(SHMEM_REDUCE_MIN_WRKDATA_SIZE)
        complex(8), save :: z, z_sum
        real(16), save :: quad(2)
        integer :: i
        mine = [(100 * me + i, i = 0, 15)]
        call shmem_broadcast4(all4, mine, 2, 0, 0, 0, pes, sync)
        call expect(me == 0 .or. all4(2) == 1, 'broadcast')
        call shmem_fcollect32(all4, mine, 2, 0, 0, pes, sync)
        call expect(all4(2 * right + 2) == 100 * right + 1, 'fcollect')
        call shmem_collect4(all4, mine, me + 1, 0, 0, pes, sync)
        call expect(all(all4(1:3) == [0, 100, 101]), 'collect')
        call shmem_alltoall32(all4, mine, 1, 0, 0, pes, sync)
        call expect(all4(right + 1) == 100 * right + me, 'alltoall')
        call shmem_alltoalls32(all4, mine, 2, 3, 1, 0, 0, pes, sync)
        call expect(all4(2 * right + 1) == 100 * right + 3 * me, 'alltoalls')
        call shmem_int4_max_to_all(all4, mine, 2, 0, 0, pes, work, sync)
        call expect(all4(2) == 100 * (pes - 1) + 1, 'max_to_all')
        z = cmplx(1, me, 8)
        call shmem_comp8_sum_to_all(z_sum, z, 1, 0, 0, pes, work, sync)
        call expect(z_sum == cmplx(pes, pes * (pes - 1) / 2, 8), 'comp8_sum_to_all')
        quad = 1 + 2.0_16**(-100)
        call shmem_real16_sum_to_all(quad, quad, 2, 0, 0, pes, work, sync)
        call expect(all(quad == pes + pes * 2.0_16**(-100)), 'real16_sum_to_all')
        ! The last PE has a NaN, and the first a zero of the other sign.
        quad = [merge(transfer([-1_8, -1_8], quad(1)), 1.0_16, me == pes - 1), sign(0.0_16, me - 0.5_16)]
        call shmem_real16_max_to_all(quad, quad, 2, 0, 0, pes, work, sync)
        call expect(quad(1) /= quad(1) .and. sign(1.0_16, quad(2)) > 0, 'real16_max_to_all')
        quad = [merge(transfer([-1_8, -1_8], quad(1)), 1.0_16, me == pes - 1), sign(0.0_16, 0.5_16 - me)]
        call shmem_real16_min_to_all(quad, quad, 2, 0, 0, pes, work, sync)
        call expect(quad(1) /= quad(1) .and. sign(1.0_16, quad(2)) < 0, 'real16_min_to_all')
    end subroutine

    subroutine heap()
        integer :: block(*), other(*), status
        pointer (address, block), (other_address, other)
        call shpalloc(address, 0, status, 0)
        call expect(status == -1, 'a length of 0')
        call shpalloc(address, 4, status, 1)
        call shpalloc(other_address, 4, status, 1)
        call shmem_put32(block(4), me, 1, right)
        call shpclmove(address, 1000, status, 1)
        call expect(status == 1 .and. block(4) == left, 'a block that moves')
        call shpclmove(address, 2000, status, 1)
        call expect(status == 0, 'a block that grows')
        call shpdeallc(address + 4, status, 0)
        call expect(status == -5, 'an address inside a block')
        call shpdeallc(loc(sync), status, 0)
        call expect(status == -3, 'an address outside the heap')
        call shpdeallc(address, status, 1)
        call shpdeallc(address, status, 0)
        call expect(status == -4, 'a block that is free')
    end subroutine

end program routines
