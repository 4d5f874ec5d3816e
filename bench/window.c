// Operations on a window over memory from the C library, and on the heap before and while it is open.
// It uses Isoshmem's extensions; window_mpi.c is the same for MPI.
#include "harness/job.h"
#include "harness/workload.h"

#include <shmemx.h>

static long* local;
static long* exposed;
static long* on_heap;
static unsigned long fetched;
static shmemx_window_t window;

static void open_window(void) {
    if (window == SHMEMX_WINDOW_INVALID) {
        require(shmemx_window_create(SHMEM_TEAM_WORLD, exposed, WINDOW_BYTES, &window) == 0,
                "create a window");
    }
}

static void prepare_put(Trial trial) {
    if (is_origin()) {
        fill_pattern(local, trial.bytes / sizeof(long), trial);
    }
}

static void run_put(Trial trial) {
    const int pe = target_pe();
    for (long i = is_origin() ? trial.count : 0; i > 0; --i) {
        shmem_putmem(exposed, local, trial.bytes, pe);
        shmem_quiet();
    }
}

static bool check_put(Trial trial) {
    return !is_target() || holds_pattern(exposed, trial.bytes / sizeof(long), 1, trial);
}

static void clear(Trial trial) {
    (void)trial;
    *exposed = *on_heap = 0;
    fetched = 0;
}

static void run_fetch_add(Trial trial) {
    const int pe = target_pe();
    for (long i = is_origin() ? trial.count : 0; i > 0; --i) {
        fetched += (unsigned long)shmem_long_atomic_fetch_add(exposed, 1, pe);
    }
}

static bool check_fetch_add(Trial trial) {
    return !is_origin() || fetched == sum_below(trial.count);
}

static void run_heap_put(Trial trial) {
    const int pe = target_pe();
    for (long i = is_origin() ? trial.count : 0; i > 0; --i) {
        shmem_putmem(on_heap, &trial.stamp, sizeof(long), pe);
        shmem_quiet();
    }
}

static bool check_heap_put(Trial trial) {
    return !is_target() || *on_heap == trial.stamp;
}

static const Measurement measurements[] = {
    {"heap_put_before", "heap_put, if no other measurement has opened the window yet", 8, .prepare = clear,
     .run = run_heap_put, .check = check_heap_put},
    {"put", "shmem_putmem to the window, then shmem_quiet", 8, WINDOW_BYTES, .set_up = open_window,
     .prepare = prepare_put, .run = run_put, .check = check_put},
    {"fetch_add", "shmem_long_atomic_fetch_add on the window", 8, .set_up = open_window, .prepare = clear,
     .run = run_fetch_add, .check = check_fetch_add},
    {"heap_put", "8 bytes to the heap, then shmem_quiet", 8, .set_up = open_window, .prepare = clear,
     .run = run_heap_put, .check = check_heap_put},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    local = allocate_pages(WINDOW_BYTES);
    exposed = allocate_pages(WINDOW_BYTES);
    on_heap = allocate_symmetric(1);
    const int status = job_main(argc, argv, measurements);
    shmemx_window_destroy(window);
    shmem_finalize();
    return status;
}
