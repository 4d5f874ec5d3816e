// The time of shmemx_malloc_local and shmemx_free_local together, from one thread and from two.
// Start it with --bind-to none, so that PE 0 can use two cores.
#include "harness/duo.h"
#include "harness/job.h"

#include <shmemx.h>

enum { LIVE_BLOCKS = 64 };

static _Atomic long intact;

// Each step replaces the oldest of a few live blocks with one of 16 to 256 bytes.
static void churn(int thread, long count) {
    (void)thread;
    long* blocks[LIVE_BLOCKS] = {0};
    long found = 0;
    for (long step = 0; step < count + LIVE_BLOCKS; ++step) {
        long** const slot = &blocks[step % LIVE_BLOCKS];
        found += *slot && **slot == step - LIVE_BLOCKS;
        shmemx_free_local(*slot);
        *slot = step < count ? shmemx_malloc_local(16 * (size_t)(1 + step * 7 % 16)) : NULL;
        if (*slot) {
            **slot = step;
        }
    }
    intact += found;
}

static void clear(Trial trial) {
    (void)trial;
    intact = 0;
}

static void run_one_thread(Trial trial) {
    if (is_origin()) {
        churn(0, trial.count);
    }
}

static void run_two_threads(Trial trial) {
    if (is_origin()) {
        run_duo(churn, trial.count);
    }
}

static bool check(Trial trial) {
    return !is_origin() || intact == trial.count;
}

static const Measurement measurements[] = {
    {"one_thread", "allocate and free from one thread", 8, .prepare = clear, .run = run_one_thread,
     .check = check},
    {"two_threads", "the same, divided between two threads", 8, .prepare = clear, .run = run_two_threads,
     .check = check},
    {0},
};

int main(int argc, char** argv) {
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
    if (is_origin()) {
        start_duo();
    }
    const int status = job_main(argc, argv, measurements);
    if (is_origin()) {
        stop_duo();
    }
    shmem_finalize();
    return status;
}
