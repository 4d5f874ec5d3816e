/* Extension: the timer of Sandia OpenSHMEM. */
#ifndef ISOSHMEM_CLOCK_H
#define ISOSHMEM_CLOCK_H

#include "../declare.h"

/* The exported shmemx_wtime, under a name that no program has. */
ISOSHMEM_EXPORT double isoshmem_wtime(void) __asm__("shmemx_wtime");

/* Seconds since some fixed time, on a clock of this machine that never goes back. Programs define a function
 * of this name for libraries that lack it, static or not, and these two forms give way to that. */
#ifdef __cplusplus
extern "C++" {
template <class = void>
double shmemx_wtime() {
    return isoshmem_wtime();
}
}
#else
extern __inline__ __attribute__((__gnu_inline__)) double shmemx_wtime(void) {
    return isoshmem_wtime();
}
#endif

#endif
