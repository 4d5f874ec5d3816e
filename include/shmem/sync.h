/* Waiting for and testing this PE's symmetric variables, and locks. */
#ifndef ISOSHMEM_SYNC_H
#define ISOSHMEM_SYNC_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* Over an array, leaving out the elements whose status is nonzero; status may be NULL. `all` needs each
 * element to have satisfied the comparison. `any` gives an index or SIZE_MAX, and favours no element. `some`
 * gives a count and fills indices, which has room for nelems. A _vector form compares each element with a
 * value of its own. An empty set never blocks, and satisfies `all`. */
#define ISOSHMEM_ARRAY_SYNC_ROWS(F, T, N, verb, all_result, V, parameter, argument) \
    F(all_result, N##verb##_all##V, verb##_all##V, T, \
      (T* ivars, size_t nelems, const int* status, int cmp, parameter), \
      (ivars, nelems, status, cmp, argument)) \
    F(size_t, N##verb##_any##V, verb##_any##V, T, \
      (T* ivars, size_t nelems, const int* status, int cmp, parameter), \
      (ivars, nelems, status, cmp, argument)) \
    F(size_t, N##verb##_some##V, verb##_some##V, T, \
      (T* ivars, size_t nelems, size_t* indices, const int* status, int cmp, parameter), \
      (ivars, nelems, indices, status, cmp, argument))

#define ISOSHMEM_SYNC_ROWS(F, T, N, verb, result) \
    F(result, N##verb, verb, T, (T* ivar, int cmp, T cmp_value), (ivar, cmp, cmp_value)) \
    ISOSHMEM_ARRAY_SYNC_ROWS(F, T, N, verb, result, , T cmp_value, cmp_value) \
    ISOSHMEM_ARRAY_SYNC_ROWS(F, T, N, verb, result, _vector, const T* cmp_values, cmp_values)

/* shmem_long_wait_until, shmem_long_test, shmem_long_test_any_vector and so on. cmp is a SHMEM_CMP_.
 * wait_until returns when the variable satisfies the comparison with cmp_value. test never blocks, and gives
 * 1 if it does and else 0. */
#define ISOSHMEM_WAIT_AND_TEST(F, T, N) \
    ISOSHMEM_SYNC_ROWS(F, T, N, _wait_until, void) \
    ISOSHMEM_SYNC_ROWS(F, T, N, _test, int)

#define ISOSHMEM_SYNC_TABLE(F) ISOSHMEM_SYNC_TYPES(ISOSHMEM_WAIT_AND_TEST, F)

ISOSHMEM_SYNC_TABLE(ISOSHMEM_DECLARE)

/* Waits for the lock and takes it. A lock is a symmetric long that starts as 0 on every PE. PEs get it in the
 * order in which they asked. It is an error if this PE holds it already. */
ISOSHMEM_ROUTINE(void, shmem_set_lock, (long* lock))

/* Takes the lock and returns 0 if it is free, else returns 1. */
ISOSHMEM_ROUTINE(int, shmem_test_lock, (long* lock))

/* Completes the default context's operations, then releases the lock, which this PE must hold. */
ISOSHMEM_ROUTINE(void, shmem_clear_lock, (long* lock))

/* clang-format on */

#endif
