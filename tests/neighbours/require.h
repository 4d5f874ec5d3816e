#ifndef ISOSHMEM_TESTS_REQUIRE_H
#define ISOSHMEM_TESTS_REQUIRE_H

#include <stdio.h>
#include <stdlib.h>

#define REQUIRE(condition) require(condition, #condition, __LINE__)

static inline void require(int holds, const char* condition, int line) {
    if (!holds) {
        fprintf(stderr, "FAILED in line %d: %s\n", line, condition);
        _Exit(EXIT_FAILURE);
    }
}

#endif
