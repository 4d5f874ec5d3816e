// Whether threads on private contexts run independently: the time per atomic add of one thread, and of
// two together. Start it with --bind-to none, so that PE 0 can use two cores.
#include "harness/duo.h"
#include "harness/job.h"
#include "harness/workload.h"

#include <stdio.h>
#include <string.h>

enum { THREADS = 2 };

static long* slots; // a page for each thread
static shmem_ctx_t contexts[THREADS];

static void create_context(int thread, long unused) {
    (void)unused;
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &contexts[thread]) != 0) {
        fprintf(stderr, "threads: the library cannot create a private context.\n");
        shmem_global_exit(1);
    }
}

static void destroy_context(int thread, long unused) {
    (void)unused;
    shmem_ctx_destroy(contexts[thread]);
}

static void add_stream(int thread, long count) {
    shmem_ctx_t context = contexts[thread];
    long* const page = slots + (size_t)thread * SLOTS;
    const int pe = target_pe();
    for (long i = 0; i < count; ++i) {
        shmem_ctx_long_atomic_add(context, &page[slot_of(i)], 1, pe);
    }
    shmem_ctx_quiet(context);
}

static void clear_slots(Trial trial) {
    (void)trial;
    memset(slots, 0, sizeof(long) * THREADS * SLOTS);
}

static void run_one_thread(Trial trial) {
    if (is_origin()) {
        add_stream(0, trial.count);
    }
}

static void run_two_threads(Trial trial) {
    if (is_origin()) {
        run_duo(add_stream, trial.count);
    }
}

static bool check_total(Trial trial) {
    long total = 0;
    for (int i = 0; i < THREADS * SLOTS; ++i) {
        total += slots[i];
    }
    return total == (is_target() ? trial.count : 0);
}

static const Measurement measurements[] = {
    {"one_thread", "shmem_ctx_long_atomic_add from one thread", 8, .prepare = clear_slots,
     .run = run_one_thread, .check = check_total},
    {"two_threads", "the same adds, divided between two threads", 8, .prepare = clear_slots,
     .run = run_two_threads, .check = check_total},
    {0},
};

int main(int argc, char** argv) {
    int provided = SHMEM_THREAD_SINGLE;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 || provided != SHMEM_THREAD_MULTIPLE) {
        fprintf(stderr, "threads: the library does not provide SHMEM_THREAD_MULTIPLE.\n");
        return 1;
    }
    slots = allocate_symmetric((size_t)THREADS * SLOTS);
    const bool origin = is_origin();
    if (origin) {
        start_duo();
        run_duo(create_context, 0);
    }
    const int status = job_main(argc, argv, measurements);
    if (origin) {
        run_duo(destroy_context, 0);
        stop_duo();
    }
    shmem_finalize();
    return status;
}
