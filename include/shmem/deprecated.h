/* What OpenSHMEM has deprecated or removed and programs still use. Each is as fast as its successor. */
#ifndef ISOSHMEM_DEPRECATED_H
#define ISOSHMEM_DEPRECATED_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* pSync and pWrk are never read or written. The sizes are generous because programs index into them. */
#define SHMEM_SYNC_VALUE 0L
#define SHMEM_SYNC_SIZE 16
#define SHMEM_BARRIER_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_BCAST_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_COLLECT_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALL_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_ALLTOALLS_SYNC_SIZE SHMEM_SYNC_SIZE
#define SHMEM_REDUCE_MIN_WRKDATA_SIZE 16

/* The old spellings of constants. */
#define _SHMEM_SYNC_VALUE SHMEM_SYNC_VALUE
#define _SHMEM_BARRIER_SYNC_SIZE SHMEM_BARRIER_SYNC_SIZE
#define _SHMEM_BCAST_SYNC_SIZE SHMEM_BCAST_SYNC_SIZE
#define _SHMEM_REDUCE_SYNC_SIZE SHMEM_REDUCE_SYNC_SIZE
#define _SHMEM_COLLECT_SYNC_SIZE SHMEM_COLLECT_SYNC_SIZE
#define _SHMEM_REDUCE_MIN_WRKDATA_SIZE SHMEM_REDUCE_MIN_WRKDATA_SIZE
#define _SHMEM_MAJOR_VERSION SHMEM_MAJOR_VERSION
#define _SHMEM_MINOR_VERSION SHMEM_MINOR_VERSION
#define _SHMEM_MAX_NAME_LEN SHMEM_MAX_NAME_LEN
#define _SHMEM_VENDOR_STRING SHMEM_VENDOR_STRING
#define _SHMEM_CMP_EQ SHMEM_CMP_EQ
#define _SHMEM_CMP_NE SHMEM_CMP_NE
#define _SHMEM_CMP_GT SHMEM_CMP_GT
#define _SHMEM_CMP_GE SHMEM_CMP_GE
#define _SHMEM_CMP_LT SHMEM_CMP_LT
#define _SHMEM_CMP_LE SHMEM_CMP_LE

/* shmem_init, with finalize at exit. Ignores npes, and does nothing a second time. */
ISOSHMEM_OLD_ROUTINE(void, start_pes, (int npes))

/* shmem_my_pe and shmem_n_pes. */
ISOSHMEM_OLD_ROUTINE(int, _my_pe, (void))
ISOSHMEM_OLD_ROUTINE(int, _num_pes, (void))

/* The same, as Open MPI has them. Many programs use these names for something else, so they are declared only
 * if SHMEM_OLD_NAMES is defined. oshcc does that for a source file that needs it. */
#ifdef SHMEM_OLD_NAMES
ISOSHMEM_EXPORT int my_pe(void);
ISOSHMEM_EXPORT int num_pes(void);
#endif

/* shmem_malloc, shmem_align, shmem_realloc and shmem_free. */
ISOSHMEM_OLD_ROUTINE(void*, shmalloc, (size_t size))
ISOSHMEM_OLD_ROUTINE(void*, shmemalign, (size_t alignment, size_t size))
ISOSHMEM_OLD_ROUTINE(void*, shrealloc, (void* ptr, size_t size))
ISOSHMEM_OLD_ROUTINE(void, shfree, (void* ptr))

/* Caches are coherent, so these do nothing. */
ISOSHMEM_OLD_ROUTINE(void, shmem_clear_cache_inv, (void))
ISOSHMEM_OLD_ROUTINE(void, shmem_set_cache_inv, (void))
ISOSHMEM_OLD_ROUTINE(void, shmem_clear_cache_line_inv, (void* dest))
ISOSHMEM_OLD_ROUTINE(void, shmem_set_cache_line_inv, (void* dest))
ISOSHMEM_OLD_ROUTINE(void, shmem_udcflush, (void))
ISOSHMEM_OLD_ROUTINE(void, shmem_udcflush_line, (void* dest))

/* The atomics under their old names, which lack _atomic. cswap is compare_swap, finc is fetch_inc and fadd is
 * fetch_add. They take every type that the new names do, as in Sandia OpenSHMEM, though the standard has no
 * unsigned or sized ones. The function shmem_swap is for a long. */
#define ISOSHMEM_OLD_EXTENDED_AMO(F, T, N) \
    F(T, N##_fetch, _fetch, T, (const T* source, int pe), (source, pe)) \
    F(void, N##_set, _set, T, (T* dest, T value, int pe), (dest, value, pe)) \
    F(T, N##_swap, _swap, T, (T* dest, T value, int pe), (dest, value, pe))
#define ISOSHMEM_OLD_INTEGER_AMO(F, T, N) \
    F(T, N##_cswap, _cswap, T, (T* dest, T cond, T value, int pe), (dest, cond, value, pe)) \
    F(T, N##_finc, _finc, T, (T* dest, int pe), (dest, pe)) \
    F(void, N##_inc, _inc, T, (T* dest, int pe), (dest, pe)) \
    F(T, N##_fadd, _fadd, T, (T* dest, T value, int pe), (dest, value, pe)) \
    F(void, N##_add, _add, T, (T* dest, T value, int pe), (dest, value, pe))
#define ISOSHMEM_OLD_AMO_TABLE(F) \
    ISOSHMEM_EXTENDED_AMO_TYPES(ISOSHMEM_OLD_EXTENDED_AMO, F) \
    ISOSHMEM_AMO_TYPES(ISOSHMEM_OLD_INTEGER_AMO, F) \
    F(long, _swap, _swap, long, (long* dest, long value, int pe), (dest, value, pe))

ISOSHMEM_OLD_AMO_TABLE(ISOSHMEM_DECLARE_OLD)

/* wait returns when the variable differs from cmp_value. */
#define ISOSHMEM_OLD_WAIT(F, T, N) F(void, N##_wait, _wait, T, (T* ivar, T cmp_value), (ivar, cmp_value))
#define ISOSHMEM_OLD_SYNC_TABLE(F) \
    ISOSHMEM_OLD_INTEGER_TYPES(ISOSHMEM_OLD_WAIT, F) \
    ISOSHMEM_OLD_WAIT(F, long, )

ISOSHMEM_OLD_SYNC_TABLE(ISOSHMEM_DECLARE_OLD)

/* shmem_long_wait_until. Not marked deprecated, because the type-generic routine of the same name is
 * current. */
ISOSHMEM_ROUTINE(void, shmem_wait_until, (long* ivar, int cmp, long cmp_value))

/* Collectives on an active set: PE_size PEs from PE_start on, 2^logPE_stride apart. Only those call. */
#define ISOSHMEM_ACTIVE_SET int PE_start, int logPE_stride, int PE_size

/* shmem_barrier_all and shmem_sync_all for the set. */
ISOSHMEM_OLD_ROUTINE(void, shmem_barrier, (ISOSHMEM_ACTIVE_SET, long* pSync))
ISOSHMEM_OLD_ROUTINE(void, shmem_sync, (ISOSHMEM_ACTIVE_SET, long* pSync))

#define ISOSHMEM_ACTIVE_SET_ROW(F, stem, family, E, parameters, arguments) \
    F(void, stem, family, E, \
      (void* dest, const void* source, ISOSHMEM_UNPACK parameters, ISOSHMEM_ACTIVE_SET, long* pSync), \
      (dest, source, ISOSHMEM_UNPACK arguments, PE_start, logPE_stride, PE_size, pSync))

/* As on a team, with elements of 32 or 64 bits and PE_root numbered within the set. Unlike a team's
 * broadcast, this one leaves the root's dest alone. */
#define ISOSHMEM_OLD_MOVING_COLLECTIVES(F, E, S) \
    ISOSHMEM_ACTIVE_SET_ROW(F, _broadcast##S, _broadcast, E, (size_t nelems, int PE_root), (nelems, PE_root)) \
    ISOSHMEM_ACTIVE_SET_ROW(F, _collect##S, _collect, E, (size_t nelems), (nelems)) \
    ISOSHMEM_ACTIVE_SET_ROW(F, _fcollect##S, _fcollect, E, (size_t nelems), (nelems)) \
    ISOSHMEM_ACTIVE_SET_ROW(F, _alltoall##S, _alltoall, E, (size_t nelems), (nelems)) \
    ISOSHMEM_ACTIVE_SET_ROW(F, _alltoalls##S, _alltoalls, E, \
                            (ptrdiff_t dst, ptrdiff_t sst, size_t nelems), (dst, sst, nelems))

/* shmem_long_sum_to_all and its kin: as a team's reduction, of nreduce elements. */
#define ISOSHMEM_TO_ALL_ROW(F, T, N, family) \
    F(void, N##family, family, T, \
      (T* dest, const T* source, int nreduce, ISOSHMEM_ACTIVE_SET, T* pWrk, long* pSync), \
      (dest, source, nreduce, PE_start, logPE_stride, PE_size, pWrk, pSync))
#define ISOSHMEM_OLD_BITWISE_REDUCTIONS(F, T, N) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _and_to_all) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _or_to_all) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _xor_to_all)
#define ISOSHMEM_OLD_ARITHMETIC_REDUCTIONS(F, T, N) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _sum_to_all) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _prod_to_all)
#define ISOSHMEM_OLD_REAL_REDUCTIONS(F, T, N) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _max_to_all) \
    ISOSHMEM_TO_ALL_ROW(F, T, N, _min_to_all) \
    ISOSHMEM_OLD_ARITHMETIC_REDUCTIONS(F, T, N)

#define ISOSHMEM_OLD_COLLECTIVE_TABLE(F) \
    ISOSHMEM_OLD_MOVING_COLLECTIVES(F, uint32_t, 32) \
    ISOSHMEM_OLD_MOVING_COLLECTIVES(F, uint64_t, 64) \
    ISOSHMEM_OLD_INTEGER_TYPES(ISOSHMEM_OLD_BITWISE_REDUCTIONS, F) \
    ISOSHMEM_OLD_INTEGER_TYPES(ISOSHMEM_OLD_REAL_REDUCTIONS, F) \
    ISOSHMEM_REAL_TYPES(ISOSHMEM_OLD_REAL_REDUCTIONS, F) \
    ISOSHMEM_COMPLEX_TYPES(ISOSHMEM_OLD_ARITHMETIC_REDUCTIONS, F)

ISOSHMEM_OLD_COLLECTIVE_TABLE(ISOSHMEM_DECLARE_OLD)

/* clang-format on */

#endif
