// The time of one operation in which every PE takes part, called back to back.
//
// These are the active-set collectives, because Open MPI has no working teams. Calls alternate between
// two sets of arrays: no PE can finish one call before all have left the one before, so no barrier is needed.
#include "harness/job.h"
#include "harness/workload.h"

enum {
    LARGE_SUM_LONGS = (1 << 20) / sizeof(long),
    ALLTOALL_LONGS = 4096 / sizeof(long), // to each PE
    BARRIER_CHECKS = 4,
    BLOCK_BYTES = 4096,
};

typedef struct {
    long* source;
    long* dest;
    long* work;
    long* reduce_sync;
    long* alltoall_sync;
} Arrays;

static Arrays arrays[2];
static long* lock;
static long* counter;
static unsigned long tally; // of what `run` saw, for `check`

static long* allocate_sync(size_t longs) {
    long* sync = allocate_symmetric(longs);
    for (size_t i = 0; i < longs; ++i) {
        sync[i] = SHMEM_SYNC_VALUE;
    }
    return sync;
}

static Arrays allocate_arrays(void) {
    const size_t alltoall_longs = (size_t)shmem_n_pes() * ALLTOALL_LONGS;
    const size_t longs = alltoall_longs > LARGE_SUM_LONGS ? alltoall_longs : LARGE_SUM_LONGS;
    Arrays set;
    set.source = allocate_symmetric(longs);
    set.dest = allocate_symmetric(longs);
    set.work = allocate_symmetric(LARGE_SUM_LONGS / 2 + 1 + SHMEM_REDUCE_MIN_WRKDATA_SIZE);
    set.reduce_sync = allocate_sync(SHMEM_REDUCE_SYNC_SIZE);
    set.alltoall_sync = allocate_sync(SHMEM_ALLTOALL_SYNC_SIZE);
    return set;
}

static const Arrays* last_used(Trial trial) {
    return &arrays[(trial.count - 1) % 2];
}

static void run_barrier(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        shmem_barrier_all();
    }
}

// A barrier has no result, so see outside the timed loop that it completes puts and holds PEs back.
static bool check_barrier(Trial trial) {
    bool correct = true;
    for (long i = 0; i < BARRIER_CHECKS; ++i) {
        const long value = trial.stamp * BARRIER_CHECKS + i;
        shmem_long_p(arrays[i % 2].dest, value, (shmem_my_pe() + 1) % shmem_n_pes());
        shmem_barrier_all();
        correct &= arrays[i % 2].dest[0] == value;
    }
    return correct;
}

static void run_sum_one(Trial trial) {
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    unsigned long total = 0;
    for (long i = 0; i < trial.count; ++i) {
        const Arrays* set = &arrays[i % 2];
        set->source[0] = i + me;
        shmem_long_sum_to_all(set->dest, set->source, 1, 0, 0, pes, set->work, set->reduce_sync);
        total += (unsigned long)set->dest[0];
    }
    tally = total;
}

static bool check_sum_one(Trial trial) {
    const int pes = shmem_n_pes();
    return tally == (unsigned long)pes * sum_below(trial.count) + (unsigned long)trial.count * sum_below(pes);
}

static void prepare_sum_large(Trial trial) {
    for (size_t i = 0; i < LARGE_SUM_LONGS; ++i) {
        arrays[0].source[i] = pattern_at(trial, i) + shmem_my_pe();
    }
}

static void run_sum_large(Trial trial) {
    const int pes = shmem_n_pes();
    for (long i = 0; i < trial.count; ++i) {
        const Arrays* set = &arrays[i % 2];
        shmem_long_sum_to_all(set->dest, arrays[0].source, LARGE_SUM_LONGS, 0, 0, pes, set->work,
                              set->reduce_sync);
    }
}

static bool check_sum_large(Trial trial) {
    const int pes = shmem_n_pes();
    const long* dest = last_used(trial)->dest;
    bool correct = true;
    for (size_t i = 0; i < LARGE_SUM_LONGS; ++i) {
        correct &= dest[i] == pes * pattern_at(trial, i) + (long)sum_below(pes);
    }
    return correct;
}

// The data that one PE sends to another differs from that of every other pair.
static Trial block_data(Trial trial, int from, int to) {
    trial.stamp += ((long)from * shmem_n_pes() + to) << 32;
    return trial;
}

static void prepare_alltoall(Trial trial) {
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        long* block = &arrays[0].source[(size_t)pe * ALLTOALL_LONGS];
        fill_pattern(block, ALLTOALL_LONGS, block_data(trial, shmem_my_pe(), pe));
    }
}

static void run_alltoall(Trial trial) {
    const int pes = shmem_n_pes();
    for (long i = 0; i < trial.count; ++i) {
        const Arrays* set = &arrays[i % 2];
        shmem_alltoall64(set->dest, arrays[0].source, ALLTOALL_LONGS, 0, 0, pes, set->alltoall_sync);
    }
}

static bool check_alltoall(Trial trial) {
    bool correct = true;
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        const long* block = &last_used(trial)->dest[(size_t)pe * ALLTOALL_LONGS];
        correct &= holds_pattern(block, ALLTOALL_LONGS, 1, block_data(trial, pe, shmem_my_pe()));
    }
    return correct;
}

static void prepare_lock(Trial trial) {
    (void)trial;
    *counter = 0;
}

// The increment is not atomic, so the count comes out right only if the lock excludes.
static void run_lock(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        shmem_set_lock(lock);
        shmem_long_p(counter, shmem_long_g(counter, 0) + 1, 0);
        shmem_clear_lock(lock);
    }
    shmem_barrier_all(); // or a lock that favours PE 0 would look fast
}

static bool check_lock(Trial trial) {
    return !is_origin() || *counter == trial.count * shmem_n_pes();
}

static void run_malloc_free(Trial trial) {
    tally = 0;
    for (long i = 0; i < trial.count; ++i) {
        void* block = shmem_malloc(trial.bytes);
        tally += block != NULL;
        shmem_free(block);
    }
}

static bool check_malloc_free(Trial trial) {
    return tally == (unsigned long)trial.count;
}

static const Measurement measurements[] = {
    {"barrier", "shmem_barrier_all", 0, .run = run_barrier, .check = check_barrier},
    {"sum_one", "shmem_long_sum_to_all of one long", 8, .run = run_sum_one, .check = check_sum_one},
    {"sum_large", "shmem_long_sum_to_all of 1 MiB", LARGE_SUM_LONGS * sizeof(long),
     .prepare = prepare_sum_large, .run = run_sum_large, .check = check_sum_large},
    {"alltoall", "shmem_alltoall64 of 4 KiB to each PE", ALLTOALL_LONGS * sizeof(long),
     .prepare = prepare_alltoall, .run = run_alltoall, .check = check_alltoall},
    {"lock", "every PE takes one lock, increments a counter and releases it", 8, .prepare = prepare_lock,
     .run = run_lock, .check = check_lock},
    {"malloc_free", "shmem_malloc, then shmem_free", BLOCK_BYTES, .run = run_malloc_free,
     .check = check_malloc_free},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    arrays[0] = allocate_arrays();
    arrays[1] = allocate_arrays();
    lock = allocate_symmetric(1);
    counter = allocate_symmetric(1);
    *lock = 0;
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
