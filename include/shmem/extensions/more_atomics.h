/* Extension: more atomics, with the contract of atomics.h. Each also has a form with a context.
 *
 * No NIC has them. Under the nic policy each is a loop of compare-and-swap, which returns only when it is
 * done. */
#ifndef ISOSHMEM_MORE_ATOMICS_H
#define ISOSHMEM_MORE_ATOMICS_H

#include "../atomics.h"

/* clang-format off */

/* shmemx_double_atomic_add and its fetching forms, for float and double. */
#define ISOSHMEM_FLOAT_ADD_AMO(F, T, N) ISOSHMEM_UPDATING_ROWS(F, T, N, _add, (T* dest, T value, int pe), (dest, value, pe))

/* shmemx_long_atomic_min and shmemx_long_atomic_max, and their fetching forms, for every type of an atomic. A NaN
 * neither replaces a value nor is replaced. */
#define ISOSHMEM_MIN_MAX_AMO(F, T, N) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _min, (T* dest, T value, int pe), (dest, value, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _max, (T* dest, T value, int pe), (dest, value, pe))

#define ISOSHMEM_MORE_AMO_TABLE(F) \
    ISOSHMEM_FLOAT_AMO_TYPES(ISOSHMEM_FLOAT_ADD_AMO, F) \
    ISOSHMEM_EXTENDED_AMO_TYPES(ISOSHMEM_MIN_MAX_AMO, F)

ISOSHMEM_MORE_AMO_TABLE(ISOSHMEM_DECLARE_EXTENSION_WITH_CTX)

/* clang-format on */

#endif
