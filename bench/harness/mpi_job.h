// An MPI job as a Group.
#pragma once

#include "measure.h"

#include <mpi.h>

static inline void mpi_barrier(void) {
    MPI_Barrier(MPI_COMM_WORLD);
}

static inline long mpi_max(long value) {
    MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_LONG, MPI_MAX, MPI_COMM_WORLD);
    return value;
}

static inline Group mpi_world(void) {
    Group world = {.barrier = mpi_barrier, .max = mpi_max};
    MPI_Comm_rank(MPI_COMM_WORLD, &world.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world.size);
    return world;
}
