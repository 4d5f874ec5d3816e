/* The profiling interface. A tool defines any shmem_ routine and calls its pshmem_ twin; every routine is
 * declared together with its twin. The tool sees the program's inlined calls too.
 *
 * Clang++ does not let a file define a routine whose inline form it has seen: include this header first. */
#ifndef ISOSHMEM_PSHMEM_H
#define ISOSHMEM_PSHMEM_H

#ifndef SHMEM_NO_INLINE
#define SHMEM_NO_INLINE
#endif

#include "shmem.h"

#endif
