// The Fortran interface of OpenSHMEM 1.4, on the public C API.
//
// Every Fortran compiler for Linux passes each argument by its address, adds the lengths of strings at the
// end, and appends an underscore to the name.
#pragma once

#include <shmemx.h>

#include <fmt/format.h>

#include <cstdio>

#define ISOSHMEM_FORTRAN extern "C" __attribute__((visibility("default")))

namespace isoshmem::fortran {

/// An INTEGER argument of the default kind.
using Integer = const int&;

/// A negative count becomes one that the C routine refuses.
inline std::size_t count_of(Integer count) {
    return static_cast<std::size_t>(count);
}

inline void end_job(const char* routine, std::string_view message) {
    fmt::print(stderr, "isoshmem: PE {}: {}: {}\n", shmem_my_pe(), routine, message);
    shmem_global_exit(1);
}

} // namespace isoshmem::fortran
