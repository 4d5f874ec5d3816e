/* The wrappers around the C11 generics. */
#include "api/routines/spellings.h"

/* clang-format off */

/* A generic is built from the same lists of types as the tables, and a macro does not expand within itself.
 * LATER() parts each generic from its arguments until the table is done and RESCAN looks again. */
#define LATER()
#define RESCAN(...) __VA_ARGS__

#define PLAIN(result, stem, family, E, parameters, arguments) \
    result generic##stem parameters { return shmem##family LATER()(ISOSHMEM_UNPACK arguments); }
#define BOTH(result, stem, family, E, parameters, arguments) \
    PLAIN(result, stem, family, E, parameters, arguments) \
    result generic_ctx##stem WITH_CTX(parameters) { return shmem##family LATER() AFTER_CTX(arguments); }

RESCAN(GENERIC_CTX_TABLE(BOTH))
RESCAN(GENERIC_PLAIN_TABLE(PLAIN))

/* clang-format on */
