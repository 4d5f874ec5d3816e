/* Atomics: shmem_long_atomic_add and its kin, each also as shmem_ctx_...
 *
 * The target is symmetric and naturally aligned. Operations of one width on one address are atomic with
 * respect to each other, from any PE and context. The fetching forms give the old value: an _nbi form stores
 * it in *fetch by the next quiet. The others may return before they take effect; quiet completes them. */
#ifndef ISOSHMEM_ATOMICS_H
#define ISOSHMEM_ATOMICS_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

#define ISOSHMEM_FETCHING_ROWS(F, T, N, family, parameters, arguments) \
    F(T, N##family, family, T, parameters, arguments) \
    F(void, N##family##_nbi, family##_nbi, T, \
      (T* fetch, ISOSHMEM_UNPACK parameters), (fetch, ISOSHMEM_UNPACK arguments))

#define ISOSHMEM_UPDATING_ROWS(F, T, N, update, parameters, arguments) \
    F(void, N##_atomic##update, _atomic##update, T, parameters, arguments) \
    ISOSHMEM_FETCHING_ROWS(F, T, N, _atomic_fetch##update, parameters, arguments)

/* fetch reads the target. set stores value, and swap is its fetching form. */
#define ISOSHMEM_EXTENDED_AMO(F, T, N) \
    ISOSHMEM_FETCHING_ROWS(F, T, N, _atomic_fetch, (const T* source, int pe), (source, pe)) \
    F(void, N##_atomic_set, _atomic_set, T, (T* dest, T value, int pe), (dest, value, pe)) \
    ISOSHMEM_FETCHING_ROWS(F, T, N, _atomic_swap, (T* dest, T value, int pe), (dest, value, pe))

/* compare_swap stores value if the target equals cond, and gives the old value either way. inc adds 1; add,
 * and, or and xor combine the target with value. Those five each have a fetch_ form. */
#define ISOSHMEM_INTEGER_AMO(F, T, N) \
    ISOSHMEM_FETCHING_ROWS(F, T, N, _atomic_compare_swap, \
                           (T* dest, T cond, T value, int pe), (dest, cond, value, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _inc, (T* dest, int pe), (dest, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _add, (T* dest, T value, int pe), (dest, value, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _and, (T* dest, T value, int pe), (dest, value, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _or, (T* dest, T value, int pe), (dest, value, pe)) \
    ISOSHMEM_UPDATING_ROWS(F, T, N, _xor, (T* dest, T value, int pe), (dest, value, pe))

#define ISOSHMEM_AMO_TABLE(F) \
    ISOSHMEM_EXTENDED_AMO_TYPES(ISOSHMEM_EXTENDED_AMO, F) \
    ISOSHMEM_AMO_TYPES(ISOSHMEM_INTEGER_AMO, F)

ISOSHMEM_AMO_TABLE(ISOSHMEM_DECLARE_WITH_CTX)

/* clang-format on */

#endif
