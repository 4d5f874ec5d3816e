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

/* A tool needs these names as they are, and not the macros of shmem/generic/volatile.h. */
#undef shmem_set_lock
#undef shmem_test_lock
#undef shmem_clear_lock
#undef shmem_wait
#undef shmem_short_wait
#undef shmem_int_wait
#undef shmem_long_wait
#undef shmem_longlong_wait
#undef shmem_short_wait_until
#undef shmem_int_wait_until
#undef shmem_long_wait_until
#undef shmem_longlong_wait_until

#endif
