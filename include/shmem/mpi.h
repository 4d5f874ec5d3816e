/* Starting on an MPI communicator. It is compiled with the program, so it works with any MPI. */
#ifndef ISOSHMEM_MPI_H
#define ISOSHMEM_MPI_H

#include "../shmemx.h"

#include <mpi.h>

static inline int isoshmem_mpi_allgather(const void* mine, void* all, size_t bytes, void* communicator) {
    return MPI_Allgather(mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, *(MPI_Comm*)communicator);
}

/* The communicator may have been freed by now, so this does not use it. */
static inline void isoshmem_mpi_abort(int status, void* communicator) {
    int finalized = 0;
    (void)communicator;
    MPI_Finalized(&finalized);
    if (!finalized) {
        MPI_Abort(MPI_COMM_WORLD, status);
    }
}

/* Collective on `communicator`, in place of shmem_init: its ranks become the PEs, with the same numbers. An
 * error or shmem_global_exit aborts the whole MPI job. Returns 0. */
static inline int shmemx_init_mpi(MPI_Comm communicator) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
    return shmemx_init_with(rank, size, isoshmem_mpi_allgather, isoshmem_mpi_abort, &communicator);
}

#endif
