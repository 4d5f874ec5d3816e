// Stops a compiler that is too old or not in C++20 mode, before it prints hundreds of other errors.
#pragma once

#if defined(__clang__) ? __clang_major__ < 16 : defined(__GNUC__) && __GNUC__ < 11
#error                                                                                                       \
    "The C++ interface of Isoshmem needs GCC 11 or Clang 16, or later. The C interface works with this compiler."
#include <use a newer compiler>
#elif __cplusplus <= 201703L
#error "The C++ interface of Isoshmem needs C++20. Compile with -std=c++20, or link Isoshmem::pgas in CMake."
// A compiler goes on after #error, but not after a missing header.
#include <compile with -std=c++20>
#endif
