// The assertion of the fuzz targets. When it aborts, libFuzzer saves the input.
#pragma once

#include <cstdio>
#include <cstdlib>

namespace isoshmem::test {

inline void require(bool holds, const char* what) {
    if (!holds) {
        std::fprintf(stderr, "It does not hold that %s.\n", what);
        std::abort();
    }
}

} // namespace isoshmem::test
