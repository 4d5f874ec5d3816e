/* The wrappers around the inline forms. This file is optimised in every kind of build. */
#include "api/routines/spellings.h"

#ifndef ISOSHMEM_INLINE
#error "the inline forms are switched off, so these wrappers would test nothing new"
#endif

/* clang-format off */

#define PLAIN(result, stem, family, E, parameters, arguments) \
    result inlined##stem parameters { return shmem##stem arguments; }
#define SCALAR(result, stem, family, E, parameters, arguments) \
    PLAIN(result, stem, family, E, parameters, arguments) \
    PLAIN(result, _ctx##stem, family, E, WITH_CTX(parameters), AFTER_CTX(arguments))

#define WITH_CONSTANT_COUNT(stem, parameters, arguments) \
    void inlined##stem parameters { \
        if (nelems != CONSTANT_COUNT) { __builtin_trap(); } \
        nelems = CONSTANT_COUNT; \
        shmem##stem arguments; \
    }
#define COUNTED(result, stem, family, E, parameters, arguments) \
    WITH_CONSTANT_COUNT(stem, parameters, arguments) \
    WITH_CONSTANT_COUNT(_ctx##stem, WITH_CTX(parameters), AFTER_CTX(arguments))

INLINED_COUNTED_TABLE(COUNTED)
INLINED_SCALAR_TABLE(SCALAR)
INLINED_PLAIN_TABLE(PLAIN)

/* clang-format on */
