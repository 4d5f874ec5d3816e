#include "kernels.h"

#include <string.h>

enum { MOST_SUMS = 2, WORK_LONGS = SHMEM_REDUCE_MIN_WRKDATA_SIZE + MOST_SUMS };

long* symmetric_space;
long* private_space;

// Calls alternate between two of these, so that they need no barrier.
typedef struct {
    double source[MOST_SUMS];
    double dest[MOST_SUMS];
    double work[WORK_LONGS];
    long sync[SHMEM_REDUCE_SYNC_SIZE];
} SumArrays;

static SumArrays* sum_arrays;

void sum_over_pes(double* values, int count) {
    static unsigned calls;
    SumArrays* arrays = &sum_arrays[calls++ % 2];
    memcpy(arrays->source, values, (size_t)count * sizeof *values);
    shmem_double_sum_to_all(arrays->dest, arrays->source, count, 0, 0, shmem_n_pes(), arrays->work,
                            arrays->sync);
    memcpy(values, arrays->dest, (size_t)count * sizeof *values);
}

int main(int argc, char** argv) {
    shmem_init();
    symmetric_space = allocate_symmetric((size_t)4 * LARGEST_KERNEL / sizeof(long));
    private_space = allocate_pages((size_t)4 * LARGEST_KERNEL);
    sum_arrays = (SumArrays*)allocate_symmetric(2 * sizeof(SumArrays) / sizeof(long));
    for (int i = 0; i < 2 * SHMEM_REDUCE_SYNC_SIZE; ++i) {
        sum_arrays[i % 2].sync[i / 2] = SHMEM_SYNC_VALUE;
    }
    const Measurement measurements[] = {gups_kernel, stencil_kernel, gradient_kernel, sort_kernel, {0}};
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
