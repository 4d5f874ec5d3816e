/* The type-generic forms of the extensions: overloads in C++, and macros in C11. alltoallv has none, since
 * some programs take that name for a sign of another library. */
#ifndef ISOSHMEM_GENERIC_EXTENSIONS_H
#define ISOSHMEM_GENERIC_EXTENSIONS_H

#include "indexed.h"
#include "more_atomics.h"
#include "patches.h"
#include "requests.h"

/* clang-format off */

#ifdef __cplusplus
extern "C++" {

#define ISOSHMEM_EXTENSION_OVERLOAD(result, stem, family, T, parameters, arguments) \
    inline __attribute__((__always_inline__)) result shmemx##family parameters { return shmemx##stem arguments; }
#define ISOSHMEM_NB_OVERLOAD(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_EXTENSION_OVERLOAD(result, stem##_nb, family##_nb, T, (ISOSHMEM_UNPACK parameters, shmemx_req_h* request), \
                                (ISOSHMEM_UNPACK arguments, request))
#define ISOSHMEM_EXTENSION_CTX_OVERLOADS(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_EXTENSION_OVERLOAD(result, stem, family, T, parameters, arguments) \
    ISOSHMEM_EXTENSION_OVERLOAD(result, _ctx##stem, family, T, (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters), \
                                (ctx, ISOSHMEM_UNPACK arguments))

ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_MOVING_COLLECTIVES, ISOSHMEM_NB_OVERLOAD)
ISOSHMEM_BASIC_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCTIONS, ISOSHMEM_NB_OVERLOAD)
ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_ORDERED_REDUCTIONS, ISOSHMEM_NB_OVERLOAD)
ISOSHMEM_BASIC_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCTIONS, ISOSHMEM_NB_OVERLOAD)
ISOSHMEM_BASIC_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCE_SCATTER, ISOSHMEM_EXTENSION_OVERLOAD)
ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_ORDERED_REDUCE_SCATTER, ISOSHMEM_EXTENSION_OVERLOAD)
ISOSHMEM_BASIC_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCE_SCATTER, ISOSHMEM_EXTENSION_OVERLOAD)
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_LOC_REDUCTIONS, ISOSHMEM_EXTENSION_OVERLOAD)
ISOSHMEM_FLOAT_AMO_TYPES(ISOSHMEM_FLOAT_ADD_AMO, ISOSHMEM_EXTENSION_CTX_OVERLOADS)
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_MIN_MAX_AMO, ISOSHMEM_EXTENSION_CTX_OVERLOADS)
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_INDEXED_AMO, ISOSHMEM_EXTENSION_CTX_OVERLOADS)
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_ACCUMULATES, ISOSHMEM_EXTENSION_CTX_OVERLOADS)
ISOSHMEM_BASIC_RMA_TYPES(ISOSHMEM_INDEXED_RMA, ISOSHMEM_EXTENSION_CTX_OVERLOADS)
}

#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include "../generic/generics.h"

#define ISOSHMEM_EXTENSION_CASE(family, T, N) , T: shmemx##N##family
#define ISOSHMEM_EXTENSION_CTX_CASE(family, T, N) , T: shmemx_ctx##N##family
#define ISOSHMEM_EXTENSION_AFTER_TEAM(list, family, ...) \
    ISOSHMEM_SELECT(list, ISOSHMEM_EXTENSION_CASE, family, ISOSHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)
#define ISOSHMEM_EXTENSION_AFTER_CTX(list, family, ...) \
    ISOSHMEM_SELECT_AFTER_CTX(list, _EXTENSION, family, ISOSHMEM_FIRST(__VA_ARGS__, 0), ISOSHMEM_SECOND(__VA_ARGS__, 0))(__VA_ARGS__)

#define shmemx_broadcast_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _broadcast_nb, __VA_ARGS__)
#define shmemx_collect_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _collect_nb, __VA_ARGS__)
#define shmemx_fcollect_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _fcollect_nb, __VA_ARGS__)
#define shmemx_alltoall_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _alltoall_nb, __VA_ARGS__)
#define shmemx_alltoalls_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _alltoalls_nb, __VA_ARGS__)
#define shmemx_max_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _max_reduce_nb, __VA_ARGS__)
#define shmemx_min_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _min_reduce_nb, __VA_ARGS__)
#define shmemx_max_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _max_reduce_scatter, __VA_ARGS__)
#define shmemx_min_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_RMA, _min_reduce_scatter, __VA_ARGS__)
#define shmemx_and_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _and_reduce_nb, __VA_ARGS__)
#define shmemx_and_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _and_reduce_scatter, __VA_ARGS__)
#define shmemx_or_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _or_reduce_nb, __VA_ARGS__)
#define shmemx_or_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _or_reduce_scatter, __VA_ARGS__)
#define shmemx_xor_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _xor_reduce_nb, __VA_ARGS__)
#define shmemx_xor_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_INTEGER, _xor_reduce_scatter, __VA_ARGS__)
#define shmemx_sum_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_reduce_nb, __VA_ARGS__)
#define shmemx_sum_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_reduce_scatter, __VA_ARGS__)
#define shmemx_prod_reduce_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _prod_reduce_nb, __VA_ARGS__)
#define shmemx_prod_reduce_scatter(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _prod_reduce_scatter, __VA_ARGS__)
#define shmemx_sum_inscan_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_inscan_nb, __VA_ARGS__)
#define shmemx_sum_exscan_nb(...) ISOSHMEM_EXTENSION_AFTER_TEAM(_BASIC_ARITHMETIC, _sum_exscan_nb, __VA_ARGS__)
#define shmemx_atomic_add(...) ISOSHMEM_EXTENSION_AFTER_CTX(_FLOAT_AMO, _atomic_add, __VA_ARGS__)
#define shmemx_atomic_fetch_add(...) ISOSHMEM_EXTENSION_AFTER_CTX(_FLOAT_AMO, _atomic_fetch_add, __VA_ARGS__)
#define shmemx_atomic_min(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_min, __VA_ARGS__)
#define shmemx_atomic_max(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_max, __VA_ARGS__)
#define shmemx_atomic_fetch_min(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_fetch_min, __VA_ARGS__)
#define shmemx_atomic_fetch_max(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_fetch_max, __VA_ARGS__)
#define shmemx_atomic_add_indexed(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _atomic_add_indexed, __VA_ARGS__)
#define shmemx_accumulate(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _accumulate, __VA_ARGS__)
#define shmemx_ibaccumulate(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_EXTENDED_AMO, _ibaccumulate, __VA_ARGS__)
#define shmemx_get_indexed(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_RMA, _get_indexed, __VA_ARGS__)
#define shmemx_put_indexed(...) ISOSHMEM_EXTENSION_AFTER_CTX(_BASIC_RMA, _put_indexed, __VA_ARGS__)
#endif

/* clang-format on */

#endif
