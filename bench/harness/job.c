#include "job.h"

#include "workload.h"

#include <errno.h>
#include <stdio.h>

long* allocate_symmetric(size_t longs) {
    long* block = shmem_align(PAGE_BYTES, longs * sizeof(long));
    if (!block) {
        fprintf(stderr, "%s: no room for %zu bytes in the symmetric heap. Raise SHMEM_SYMMETRIC_SIZE.\n",
                program_invocation_short_name, longs * sizeof(long));
        shmem_global_exit(1);
    }
    return block;
}

static long* contribution;

// Built from gets and barriers, so that the verdict on a reduction does not depend on a reduction.
static long job_max(long value) {
    *contribution = value;
    shmem_barrier_all();
    if (is_origin()) {
        for (int pe = 1; pe < shmem_n_pes(); ++pe) {
            const long other = shmem_long_g(contribution, pe);
            value = other > value ? other : value;
        }
        *contribution = value;
    }
    shmem_barrier_all();
    value = shmem_long_g(contribution, 0);
    shmem_barrier_all();
    return value;
}

int job_main(int argc, char** argv, const Measurement* table) {
    if (shmem_n_pes() < 2) {
        fprintf(stderr, "%s: needs two PEs or more. Start it with oshrun -n 2.\n",
                program_invocation_short_name);
        return 2;
    }
    contribution = allocate_symmetric(1);
    const Group job = {
        .rank = shmem_my_pe(), .size = shmem_n_pes(), .barrier = shmem_barrier_all, .max = job_max};
    return measure_main(argc, argv, &job, table);
}
