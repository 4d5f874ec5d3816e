// All PEs add to random places in all PEs' tables.
#include "kernels.h"

#include <string.h>

static void prepare(Trial trial) {
    memset(symmetric_space, 0, trial.bytes);
}

static void run(Trial trial) {
    long* table = symmetric_space;
    const size_t longs = trial.bytes / sizeof(long);
    const size_t pes = (size_t)shmem_n_pes();
    uint64_t state = (uint64_t)shmem_my_pe();
    for (long i = 0; i < trial.count; ++i) {
        const size_t index = next_random_index(&state, 32) * longs >> 32;
        shmem_long_atomic_add(&table[index], 1, (int)(next_random_index(&state, 32) * pes >> 32));
    }
    shmem_barrier_all();
}

static bool check(Trial trial) {
    double total = 0;
    for (size_t i = 0; i < trial.bytes / sizeof(long); ++i) {
        total += (double)symmetric_space[i];
    }
    sum_over_pes(&total, 1);
    return total == (double)(trial.count * shmem_n_pes());
}

const Measurement gups_kernel = {"gups",         "a random update by each PE", SMALLEST_KERNEL,
                                 LARGEST_KERNEL, .prepare = prepare,           .run = run,
                                 .check = check};
