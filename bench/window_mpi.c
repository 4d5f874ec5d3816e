// What window.c does to its window, with MPI_Win_create and passive-target completion.
#include "harness/mpi_job.h"
#include "harness/workload.h"

static Group world;
static MPI_Win window;
static long* local;
static long* exposed;
static unsigned long fetched;

static void barrier(void) {
    MPI_Win_sync(window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
}

static void prepare_put(Trial trial) {
    if (world.rank == 0) {
        fill_pattern(local, trial.bytes / sizeof(long), trial);
    }
}

static void run_put(Trial trial) {
    for (long i = world.rank == 0 ? trial.count : 0; i > 0; --i) {
        MPI_Put(local, (int)trial.bytes, MPI_BYTE, world.size - 1, 0, (int)trial.bytes, MPI_BYTE, window);
        MPI_Win_flush(world.size - 1, window);
    }
}

static bool check_put(Trial trial) {
    return world.rank != world.size - 1 || holds_pattern(exposed, trial.bytes / sizeof(long), 1, trial);
}

static void clear(Trial trial) {
    (void)trial;
    *exposed = 0;
    fetched = 0;
}

static void run_fetch_add(Trial trial) {
    const long one = 1;
    for (long i = world.rank == 0 ? trial.count : 0; i > 0; --i) {
        long old = 0;
        MPI_Fetch_and_op(&one, &old, MPI_LONG, world.size - 1, 0, MPI_SUM, window);
        MPI_Win_flush(world.size - 1, window);
        fetched += (unsigned long)old;
    }
}

static bool check_fetch_add(Trial trial) {
    return world.rank != 0 || fetched == sum_below(trial.count);
}

static const Measurement measurements[] = {
    {"put", "MPI_Put, then MPI_Win_flush", 8, WINDOW_BYTES, .prepare = prepare_put, .run = run_put,
     .check = check_put},
    {"fetch_add", "MPI_Fetch_and_op, then MPI_Win_flush", 8, .prepare = clear, .run = run_fetch_add,
     .check = check_fetch_add},
    {0},
};

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    world = mpi_world();
    world.barrier = barrier;
    local = allocate_pages(WINDOW_BYTES);
    exposed = allocate_pages(WINDOW_BYTES);
    MPI_Win_create(exposed, WINDOW_BYTES, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    const int status = measure_main(argc, argv, &world, measurements);
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
    return status;
}
