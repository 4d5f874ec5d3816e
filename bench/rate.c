// The time per operation in a stream of small operations. The quiet that completes it is timed too.
#include "harness/job.h"
#include "harness/workload.h"

#include <string.h>

static long* dest;
static long* source;
static long* table;

static void run_p(Trial trial) {
    if (!is_origin()) {
        return;
    }
    long* slots = dest;
    const int pe = target_pe();
    for (long i = 0; i < trial.count; ++i) {
        shmem_long_p(&slots[slot_of(i)], pattern_at(trial, slot_of(i)), pe);
    }
    shmem_quiet();
}

static bool check_p(Trial trial) {
    return !is_target() || holds_stream(dest, trial);
}

static void prepare_iput(Trial trial) {
    fill_pattern(source, STRIDED_ELEMENTS, trial);
}

static void run_iput(Trial trial) {
    if (!is_origin()) {
        return;
    }
    const int pe = target_pe();
    for (long i = 0; i < trial.count; ++i) {
        shmem_long_iput(dest, source, STRIDE, 1, STRIDED_ELEMENTS, pe);
        shmem_quiet();
    }
}

static bool check_iput(Trial trial) {
    return !is_target() || holds_pattern(dest, STRIDED_ELEMENTS, STRIDE, trial);
}

// The origin zeroes the target's table with a put, which also faults in its own mapping of that table.
static void clear_table(void) {
    memset(table, 0, TABLE_LONGS * sizeof(long));
    shmem_barrier_all();
    if (is_origin()) {
        shmem_long_put(table, table, TABLE_LONGS, target_pe());
    }
}

static void run_random_add(Trial trial) {
    if (!is_origin()) {
        return;
    }
    long* counters = table;
    const int pe = target_pe();
    uint64_t state = (uint64_t)trial.stamp;
    for (long i = 0; i < trial.count; ++i) {
        shmem_long_atomic_add(&counters[next_random_index(&state, TABLE_BITS)], 1, pe);
    }
    shmem_quiet();
}

static bool check_random_add(Trial trial) {
    return !is_target() || undo_random_adds(table, TABLE_BITS, trial);
}

static const Measurement measurements[] = {
    {"p", "shmem_long_p", 8, .run = run_p, .check = check_p},
    {"iput", "shmem_long_iput of 1,024 longs to every other element, then shmem_quiet",
     STRIDED_ELEMENTS * sizeof(long), .prepare = prepare_iput, .run = run_iput, .check = check_iput},
    {"random_add", "shmem_long_atomic_add at random places in 64 MiB", 8, .set_up = clear_table,
     .run = run_random_add, .check = check_random_add},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    dest = allocate_symmetric((size_t)STRIDED_ELEMENTS * STRIDE);
    source = allocate_pages(STRIDED_ELEMENTS * sizeof(long));
    table = allocate_symmetric(TABLE_LONGS);
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
