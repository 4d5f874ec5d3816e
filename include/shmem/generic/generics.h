/* The type-generic routines of C11. Each is the typed routine for what its first pointer points to, and has
 * that routine's contract. A transfer, atomic or signal may take a context as its first argument. */
#ifndef ISOSHMEM_GENERICS_H
#define ISOSHMEM_GENERICS_H

#include "../constants.h"
#include "../types.h"

/* clang-format off */

#define ISOSHMEM_FIRST(first, ...) first
#define ISOSHMEM_SECOND(first, second, ...) second
#define ISOSHMEM_FIFTH(first, second, third, fourth, fifth, ...) fifth

#define ISOSHMEM_CASE(family, T, N) , T: shmem##N##family
#define ISOSHMEM_CTX_CASE(family, T, N) , T: shmem_ctx##N##family

/* The family's routine for what `pointer` points to. */
#define ISOSHMEM_SELECT(list, CASE, family, pointer) _Generic(*(pointer) ISOSHMEM##list##_TYPES(CASE, family))

#define ISOSHMEM_IF_CTX(first, with, without) _Generic((first), shmem_ctx_t: with, default: without)

/* The type comes from the first argument, from the one after the team, or from the one after any context. */
#define ISOSHMEM_BY_FIRST(list, family, ...) \
    ISOSHMEM_SELECT(list, ISOSHMEM_CASE, family, ISOSHMEM_FIRST(__VA_ARGS__, 0))(__VA_ARGS__)
#define ISOSHMEM_AFTER_TEAM(list, family, ...) \
    ISOSHMEM_SELECT(list, ISOSHMEM_CASE, family, ISOSHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)
#define ISOSHMEM_AFTER_CTX(list, family, ...) \
    ISOSHMEM_SELECT_AFTER_CTX(list, , family, ISOSHMEM_FIRST(__VA_ARGS__, 0), ISOSHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)
#define ISOSHMEM_SELECT_AFTER_CTX(list, kind, family, first, second) \
    ISOSHMEM_IF_CTX(first, \
                    ISOSHMEM_SELECT(list, ISOSHMEM##kind##_CTX_CASE, family, ISOSHMEM_IF_CTX(first, second, first)), \
                    ISOSHMEM_SELECT(list, ISOSHMEM##kind##_CASE, family, ISOSHMEM_IF_CTX(first, second, first)))

/* Transfers: see rma.h and signals.h. */
#define shmem_put(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _put, __VA_ARGS__)
#define shmem_p(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _p, __VA_ARGS__)
#define shmem_iput(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _iput, __VA_ARGS__)
#define shmem_ibput(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _ibput, __VA_ARGS__)
#define shmem_get(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _get, __VA_ARGS__)
#define shmem_g(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _g, __VA_ARGS__)
#define shmem_iget(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _iget, __VA_ARGS__)
#define shmem_ibget(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _ibget, __VA_ARGS__)
#define shmem_put_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _put_nbi, __VA_ARGS__)
#define shmem_get_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _get_nbi, __VA_ARGS__)
#define shmem_put_signal(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _put_signal, __VA_ARGS__)
#define shmem_put_signal_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_RMA, _put_signal_nbi, __VA_ARGS__)

/* Atomics: see atomics.h. */
#define shmem_atomic_fetch(...) ISOSHMEM_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_fetch, __VA_ARGS__)
#define shmem_atomic_fetch_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_fetch_nbi, __VA_ARGS__)
#define shmem_atomic_set(...) ISOSHMEM_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_set, __VA_ARGS__)
#define shmem_atomic_swap(...) ISOSHMEM_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_swap, __VA_ARGS__)
#define shmem_atomic_swap_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_swap_nbi, __VA_ARGS__)

#define shmem_atomic_compare_swap(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_compare_swap, __VA_ARGS__)
#define shmem_atomic_compare_swap_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_compare_swap_nbi, __VA_ARGS__)
#define shmem_atomic_inc(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_inc, __VA_ARGS__)
#define shmem_atomic_fetch_inc_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_inc_nbi, __VA_ARGS__)
#define shmem_atomic_add(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_add, __VA_ARGS__)
#define shmem_atomic_fetch_add(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmem_atomic_fetch_add_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_add_nbi, __VA_ARGS__)
#define shmem_atomic_and(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_and, __VA_ARGS__)
#define shmem_atomic_fetch_and(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_and, __VA_ARGS__)
#define shmem_atomic_fetch_and_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_and_nbi, __VA_ARGS__)
#define shmem_atomic_or(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_or, __VA_ARGS__)
#define shmem_atomic_fetch_or(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_or, __VA_ARGS__)
#define shmem_atomic_fetch_or_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_or_nbi, __VA_ARGS__)
#define shmem_atomic_xor(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_xor, __VA_ARGS__)
#define shmem_atomic_fetch_xor_nbi(...) ISOSHMEM_AFTER_CTX(_BASIC_AMO, _atomic_fetch_xor_nbi, __VA_ARGS__)

/* Collectives on a team: see collectives.h. */
#define shmem_broadcast(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _broadcast, __VA_ARGS__)
#define shmem_collect(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _collect, __VA_ARGS__)
#define shmem_fcollect(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _fcollect, __VA_ARGS__)
#define shmem_alltoall(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _alltoall, __VA_ARGS__)
#define shmem_alltoalls(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _alltoalls, __VA_ARGS__)
#define shmem_max_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _max_reduce, __VA_ARGS__)
#define shmem_min_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_RMA, _min_reduce, __VA_ARGS__)

#define shmem_and_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_INTEGER, _and_reduce, __VA_ARGS__)
#define shmem_or_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_INTEGER, _or_reduce, __VA_ARGS__)
#define shmem_xor_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_INTEGER, _xor_reduce, __VA_ARGS__)

#define shmem_sum_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_reduce, __VA_ARGS__)
#define shmem_prod_reduce(...) ISOSHMEM_AFTER_TEAM(_BASIC_ARITHMETIC, _prod_reduce, __VA_ARGS__)
#define shmem_sum_inscan(...) ISOSHMEM_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_inscan, __VA_ARGS__)
#define shmem_sum_exscan(...) ISOSHMEM_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_exscan, __VA_ARGS__)

/* Waits and tests: see sync.h. */
#define shmem_wait_until(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until, __VA_ARGS__)
#define shmem_wait_until_all(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_all, __VA_ARGS__)
#define shmem_wait_until_any(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_any, __VA_ARGS__)
#define shmem_wait_until_some(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_some, __VA_ARGS__)
#define shmem_wait_until_all_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_all_vector, __VA_ARGS__)
#define shmem_wait_until_any_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_any_vector, __VA_ARGS__)
#define shmem_wait_until_some_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _wait_until_some_vector, __VA_ARGS__)
#define shmem_test(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test, __VA_ARGS__)
#define shmem_test_all(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_all, __VA_ARGS__)
#define shmem_test_any(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_any, __VA_ARGS__)
#define shmem_test_some(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_some, __VA_ARGS__)
#define shmem_test_all_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_all_vector, __VA_ARGS__)
#define shmem_test_any_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_any_vector, __VA_ARGS__)
#define shmem_test_some_vector(...) ISOSHMEM_BY_FIRST(_BASIC_SYNC, _test_some_vector, __VA_ARGS__)

/* The old atomics, which take no context: see deprecated.h. */
#define shmem_fetch(...) ISOSHMEM_BY_FIRST(_BASIC_EXTENDED_AMO, _fetch, __VA_ARGS__)
#define shmem_set(...) ISOSHMEM_BY_FIRST(_BASIC_EXTENDED_AMO, _set, __VA_ARGS__)
#define shmem_swap(...) ISOSHMEM_BY_FIRST(_BASIC_EXTENDED_AMO, _swap, __VA_ARGS__)

#define shmem_cswap(...) ISOSHMEM_BY_FIRST(_BASIC_AMO, _cswap, __VA_ARGS__)
#define shmem_finc(...) ISOSHMEM_BY_FIRST(_BASIC_AMO, _finc, __VA_ARGS__)
#define shmem_inc(...) ISOSHMEM_BY_FIRST(_BASIC_AMO, _inc, __VA_ARGS__)
#define shmem_fadd(...) ISOSHMEM_BY_FIRST(_BASIC_AMO, _fadd, __VA_ARGS__)
#define shmem_add(...) ISOSHMEM_BY_FIRST(_BASIC_AMO, _add, __VA_ARGS__)

/* These go by the number of their arguments, so that the functions of the same names can still be declared.
 * shmem_sync(team) is shmem_team_sync. */
#define shmem_signal_set(...) \
    ISOSHMEM_FIFTH(__VA_ARGS__, shmem_ctx_signal_set, shmem_signal_set, 0, 0, 0)(__VA_ARGS__)
#define shmem_signal_add(...) \
    ISOSHMEM_FIFTH(__VA_ARGS__, shmem_ctx_signal_add, shmem_signal_add, 0, 0, 0)(__VA_ARGS__)
#define shmem_sync(...) ISOSHMEM_FIFTH(__VA_ARGS__, shmem_sync, 0, 0, shmem_team_sync, 0)(__VA_ARGS__)

/* clang-format on */

#endif
