// The wrappers around the C++ overloads.
#include "api/routines/spellings.h"

// clang-format off

#define PLAIN(result, stem, family, E, parameters, arguments) \
    result overloaded##stem parameters { return shmem##family arguments; }
#define BOTH(result, stem, family, E, parameters, arguments) \
    PLAIN(result, stem, family, E, parameters, arguments) \
    result overloaded_ctx##stem WITH_CTX(parameters) { return shmem##family AFTER_CTX(arguments); }

GENERIC_CTX_TABLE(BOTH)
GENERIC_PLAIN_TABLE(PLAIN)

// clang-format on
