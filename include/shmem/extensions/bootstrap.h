/* Extension: starting among processes that the program already has. <shmem/mpi.h> does it for an MPI
 * communicator. */
#ifndef ISOSHMEM_BOOTSTRAP_H
#define ISOSHMEM_BOOTSTRAP_H

#include "../declare.h"

#include <stddef.h>

/* Collective. Copies `bytes` from each process's `mine` into every process's `all`, in the order of the
 * ranks. Returns 0 on success. */
typedef int (*shmemx_allgather_fn)(const void* mine, void* all, size_t bytes, void* argument);

/* Ends all the processes with this status. Any thread may call it. If it returns, only this process ends. */
typedef void (*shmemx_abort_fn)(int status, void* argument);

/* Collective, in place of shmem_init_thread with SHMEM_THREAD_MULTIPLE: this process becomes PE `rank` of
 * `size`. No launcher is asked. Only this call uses `allgather`, from the calling thread. `abort_all` may be
 * NULL, and is kept until shmem_finalize. Both are given `argument`. Returns 0. */
ISOSHMEM_EXPORT int shmemx_init_with(int rank, int size, shmemx_allgather_fn allgather,
                                     shmemx_abort_fn abort_all, void* argument);

#endif
