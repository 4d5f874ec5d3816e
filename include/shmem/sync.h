/* Waiting for and testing this PE's symmetric variables, and locks. */
#ifndef ISOSHMEM_SYNC_H
#define ISOSHMEM_SYNC_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* Over an array, leaving out the elements whose status is nonzero; status may be NULL. `any` gives an index
 * or SIZE_MAX, and favours no element. `some` gives a count and fills indices. A _vector form compares each
 * element with a value of its own. An empty set never blocks. */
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

/* shmem_long_wait_until, shmem_long_test, shmem_long_test_any_vector and so on. cmp is a SHMEM_CMP_. */
#define ISOSHMEM_WAIT_AND_TEST(F, T, N) \
    ISOSHMEM_SYNC_ROWS(F, T, N, _wait_until, void) \
    ISOSHMEM_SYNC_ROWS(F, T, N, _test, int)

#define ISOSHMEM_SYNC_TABLE(F) ISOSHMEM_SYNC_TYPES(ISOSHMEM_WAIT_AND_TEST, F)

ISOSHMEM_SYNC_TABLE(ISOSHMEM_DECLARE)

/* A lock is a symmetric long that starts as 0 on every PE. PEs get it in the order in which they asked. */
ISOSHMEM_ROUTINE(void, shmem_set_lock, (long* lock))

/* Takes the lock and returns 0 if it is free, else returns 1. */
ISOSHMEM_ROUTINE(int, shmem_test_lock, (long* lock))

/* Completes the default context's operations, then releases the lock. */
ISOSHMEM_ROUTINE(void, shmem_clear_lock, (long* lock))

/* clang-format on */

#endif
