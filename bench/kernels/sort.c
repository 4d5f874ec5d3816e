// A bucket sort. A sender reserves room in a bucket with one fetch-add, and fills it with one put.
#include "kernels.h"

#include <string.h>

enum { KEY_BITS = 12, KEYS_A_PE = 1 << KEY_BITS }; // the values that each PE owns

static size_t* starts; // of each bucket's keys, once they are grouped
static size_t sorted;  // the keys that this PE has afterwards

static void prepare(Trial trial) {
    uint64_t state = (uint64_t)shmem_my_pe();
    for (size_t i = 0; i < trial.bytes / sizeof(long); ++i) {
        private_space[i] = (long)(next_random_index(&state, 32) % ((size_t)shmem_n_pes() * KEYS_A_PE));
    }
    starts = starts ? starts : allocate_pages(((size_t)shmem_n_pes() + 1) * sizeof *starts);
    symmetric_space[0] = 0;
}

// A counting sort by key >> shift & mask. Afterwards `bounds` has where each bin starts, and the end.
static inline void distribute(long* to, const long* from, size_t count, int shift, size_t mask, size_t bins,
                              size_t* bounds) {
    memset(bounds, 0, (bins + 1) * sizeof *bounds);
    for (size_t i = 0; i < count; ++i) {
        ++bounds[(size_t)from[i] >> shift & mask];
    }
    for (size_t bin = 1; bin <= bins; ++bin) {
        bounds[bin] += bounds[bin - 1];
    }
    for (size_t i = 0; i < count; ++i) {
        to[--bounds[(size_t)from[i] >> shift & mask]] = from[i];
    }
}

static void run(Trial trial) {
    static size_t bounds[KEYS_A_PE + 1];
    const size_t count = trial.bytes / sizeof(long);
    const int pes = shmem_n_pes();
    long* reserved = symmetric_space;
    long* bucket = symmetric_space + 8;
    long* grouped = private_space + count;
    for (long round = 0; round < trial.count; ++round) {
        distribute(grouped, private_space, count, KEY_BITS, SIZE_MAX, (size_t)pes, starts);
        for (int step = 0; step < pes; ++step) {
            const int pe = (shmem_my_pe() + step) % pes;
            const size_t share = starts[pe + 1] - starts[pe];
            shmem_long_put_nbi(bucket + shmem_long_atomic_fetch_add(reserved, (long)share, pe),
                               grouped + starts[pe], share, pe);
        }
        shmem_barrier_all();
        sorted = (size_t)*reserved;
        *reserved = 0;
        distribute(grouped, bucket, sorted, 0, KEYS_A_PE - 1, KEYS_A_PE, bounds);
        shmem_barrier_all();
    }
}

static bool check(Trial trial) {
    const size_t count = trial.bytes / sizeof(long);
    const long* keys = private_space + count;
    double differences[2] = {(double)sorted - (double)count, 0};
    bool correct = true;
    for (size_t i = 0; i < sorted; ++i) {
        correct &= keys[i] >> KEY_BITS == shmem_my_pe() && (i == 0 || keys[i - 1] <= keys[i]);
        differences[1] += (double)keys[i];
    }
    for (size_t i = 0; i < count; ++i) {
        differences[1] -= (double)private_space[i];
    }
    sum_over_pes(differences, 2);
    return correct && differences[0] == 0 && differences[1] == 0;
}

const Measurement sort_kernel = {"sort",         "a bucket sort of longs", SMALLEST_KERNEL,
                                 LARGEST_KERNEL, .prepare = prepare,       .run = run,
                                 .check = check};
