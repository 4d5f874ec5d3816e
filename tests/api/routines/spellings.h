/* The ways to call a routine that have no address of their own, each wrapped in a function that has:
 *
 *     inlined_long_p      calls shmem_long_p from optimised code
 *     generic_long_p      calls the C11 generic shmem_p
 *     overloaded_long_p   calls the C++ overload shmem_p
 *
 * and likewise inlined_ctx_long_p and so on. */
#pragma once

#include <shmem.h>

/* A transfer is only inlined if its count is a small constant. The checks use this one. */
enum { CONSTANT_COUNT = 3 };

/* clang-format off */

/* The rows that have an inline form: those with a count, those without, and those with no context form. */
#define INLINED_COUNTED_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_CONTIGUOUS_RMA, F) \
    ISOSHMEM_SIZES(ISOSHMEM_SIZED_CONTIGUOUS_RMA, F) \
    ISOSHMEM_SIZED_CONTIGUOUS_RMA(F, char, mem)
#define INLINED_SCALAR_TABLE(F) ISOSHMEM_RMA_TYPES(ISOSHMEM_SCALAR_RMA, F) ISOSHMEM_AMO_TABLE(F)
#define INLINED_PLAIN_TABLE(F) ISOSHMEM_OLD_AMO_TABLE(F)

/* The rows that have a type-generic name, with a context form and without. */
#define GENERIC_CTX_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_SCALAR_RMA, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_CONTIGUOUS_RMA, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_STRIDED_RMA, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_PUT_SIGNAL, F) \
    ISOSHMEM_BARE_SIGNALS(F) \
    ISOSHMEM_AMO_TABLE(F)
#define GENERIC_PLAIN_TABLE(F) \
    ISOSHMEM_OLD_AMO_TABLE(F) \
    ISOSHMEM_SYNC_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_MOVING_COLLECTIVES, F) \
    ISOSHMEM_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCTIONS, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_ORDERED_REDUCTIONS, F) \
    ISOSHMEM_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCTIONS, F)

#define WITH_CTX(parameters) (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters)
#define AFTER_CTX(arguments) (ctx, ISOSHMEM_UNPACK arguments)

#define DECLARE_WRAPPERS(result, stem, family, E, parameters, arguments) \
    result inlined##stem parameters; \
    result generic##stem parameters; \
    result overloaded##stem parameters;
#define DECLARE_CTX_WRAPPERS(result, stem, family, E, parameters, arguments) \
    DECLARE_WRAPPERS(result, stem, family, E, parameters, arguments) \
    DECLARE_WRAPPERS(result, _ctx##stem, family, E, WITH_CTX(parameters), AFTER_CTX(arguments))

#ifdef __cplusplus
extern "C" {
#endif

ISOSHMEM_RMA_TABLE(DECLARE_CTX_WRAPPERS)
ISOSHMEM_SIGNAL_TABLE(DECLARE_CTX_WRAPPERS)
ISOSHMEM_AMO_TABLE(DECLARE_CTX_WRAPPERS)
GENERIC_PLAIN_TABLE(DECLARE_WRAPPERS)

#ifdef __cplusplus
}
#endif

/* clang-format on */
