// Stops a compiler that is not in C++20 mode, before it prints hundreds of other errors.
#pragma once

#if __cplusplus <= 201703L
#error "The C++ interface of Isoshmem needs C++20. Compile with -std=c++20, or link Isoshmem::pgas in CMake."
// A compiler goes on after #error, but not after a missing header.
#include <compile with -std=c++20>
#endif
