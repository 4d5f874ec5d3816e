// The time for each element at a random place: in a loop of single operations, and in indexed calls.
#include "harness/job.h"
#include "harness/workload.h"

#include <shmemx.h>
#include <string.h>

enum { BATCH = 8192 };

static long* table;
static long* large_table;
static int pes[BATCH];
static size_t indices[BATCH];
static long values[BATCH];
static long wrong;

static void fill_table(void) {
    fill_pattern(table, TABLE_LONGS, (Trial){0});
}

static void clear_large_table(void) {
    if (!large_table) {
        large_table = allocate_symmetric((size_t)1 << LARGE_TABLE_BITS);
    }
    if (is_target()) {
        memset(large_table, 0, sizeof(long) << LARGE_TABLE_BITS);
    }
}

// Picks the places of the next call, and returns how many they are.
static size_t pick(uint64_t* state, int bits, long left) {
    const size_t count = left < BATCH ? (size_t)left : BATCH;
    for (size_t i = 0; i < count; ++i) {
        indices[i] = next_random_index(state, bits);
    }
    return count;
}

static void run_g(Trial trial) {
    uint64_t state = (uint64_t)trial.stamp;
    for (long left = is_origin() ? trial.count : 0; left > 0; --left) {
        const size_t index = next_random_index(&state, TABLE_BITS);
        wrong += shmem_long_g(&table[index], pes[0]) != (long)index;
    }
}

static void run_get_indexed(Trial trial) {
    uint64_t state = (uint64_t)trial.stamp;
    for (long left = is_origin() ? trial.count : 0; left > 0; left -= BATCH) {
        const size_t count = pick(&state, TABLE_BITS, left);
        shmemx_long_get_indexed(values, table, pes, indices, count);
        for (size_t i = 0; i < count; ++i) {
            wrong += values[i] != (long)indices[i];
        }
    }
}

static bool check_gets(Trial trial) {
    (void)trial;
    return wrong == 0;
}

static void run_large_add(Trial trial) {
    long* counters = large_table;
    const int pe = target_pe();
    uint64_t state = (uint64_t)trial.stamp;
    for (long left = is_origin() ? trial.count : 0; left > 0; --left) {
        shmem_long_atomic_add(&counters[next_random_index(&state, LARGE_TABLE_BITS)], 1, pe);
    }
    shmem_quiet();
}

static void prepare_ones(Trial trial) {
    (void)trial;
    for (size_t i = 0; i < BATCH; ++i) {
        values[i] = 1;
    }
}

static void run_add_indexed(Trial trial) {
    uint64_t state = (uint64_t)trial.stamp;
    for (long left = is_origin() ? trial.count : 0; left > 0; left -= BATCH) {
        shmemx_long_atomic_add_indexed(large_table, values, pes, indices,
                                       pick(&state, LARGE_TABLE_BITS, left));
    }
    shmem_quiet();
}

static bool check_adds(Trial trial) {
    return !is_target() || undo_random_adds(large_table, LARGE_TABLE_BITS, trial);
}

static const Measurement measurements[] = {
    {"random_g", "shmem_long_g in 64 MiB", 8, .set_up = fill_table, .run = run_g, .check = check_gets},
    {"get_indexed", "the same by shmemx_long_get_indexed", 8, .set_up = fill_table, .run = run_get_indexed,
     .check = check_gets},
    {"large_add", "shmem_long_atomic_add in 1 GiB", 8, .set_up = clear_large_table, .run = run_large_add,
     .check = check_adds},
    {"add_indexed", "the same by shmemx_long_atomic_add_indexed", 8, .set_up = clear_large_table,
     .prepare = prepare_ones, .run = run_add_indexed, .check = check_adds},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    table = allocate_symmetric(TABLE_LONGS);
    for (size_t i = 0; i < BATCH; ++i) {
        pes[i] = target_pe();
    }
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
