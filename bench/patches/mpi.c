// The patches by MPI_Put and MPI_Accumulate, on memory of MPI_Win_allocate.
#include "../harness/mpi_job.h"
#include "measurements.h"

static Group world;
static MPI_Win window;
static MPI_Datatype rows;

static void barrier(void) {
    MPI_Win_sync(window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
}

static void put_patch(void) {
    MPI_Put(patch, PATCH * PATCH, MPI_DOUBLE, world.size - 1, CORNER, 1, rows, window);
    MPI_Win_flush(world.size - 1, window);
}

static void accumulate_patch(void) {
    MPI_Accumulate(patch, PATCH * PATCH, MPI_DOUBLE, world.size - 1, CORNER, 1, rows, MPI_SUM, window);
    MPI_Win_flush(world.size - 1, window);
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    world = mpi_world();
    world.barrier = barrier;
    sends = world.rank == 0;
    receives = world.rank == world.size - 1;
    patch = (double*)allocate_pages(PATCH_BYTES);
    MPI_Type_vector(PATCH, PATCH, MATRIX, MPI_DOUBLE, &rows);
    MPI_Type_commit(&rows);
    MPI_Win_allocate(sizeof(double) * MATRIX * MATRIX, sizeof(double), MPI_INFO_NULL, MPI_COMM_WORLD,
                     (void*)&matrix, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    const int status = measure_main(argc, argv, &world, measurements);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return status;
}
