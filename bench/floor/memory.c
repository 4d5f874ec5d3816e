// The floor on one node: the work of the OpenSHMEM programs, done with loads and stores on shared memory.
// Measurements have the names that they have there. A full fence stands for shmem_quiet.
#include "../harness/workload.h"
#include "pair.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

static bool origin;
static long* local;    // private
static long* remote;   // the target's memory
static long* flags[2]; // a page for each process to wait on
static long* large_table;
static unsigned long sum;

// The GCC built-ins, unlike C11's atomics, work on the plain longs that memcpy and the checks also use.
static void quiet(void) {
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
}

// Stops the compiler from merging one copy with the next; it emits no instruction.
static void keep_copy(void) {
    __asm__ volatile("" ::: "memory");
}

static void run_p(Trial trial) {
    long* slots = remote;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        __atomic_store_n(&slots[slot_of(i)], pattern_at(trial, slot_of(i)), __ATOMIC_RELAXED);
    }
    quiet();
}

static void run_put_quiet(Trial trial) {
    long* slots = remote;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        __atomic_store_n(&slots[slot_of(i)], pattern_at(trial, slot_of(i)), __ATOMIC_RELAXED);
        quiet();
    }
}

static bool check_stream(Trial trial) {
    return origin || holds_stream(remote, trial);
}

static void prepare_g(Trial trial) {
    fill_pattern(remote, origin ? 0 : SLOTS, trial);
}

static void run_g(Trial trial) {
    const long* slots = remote;
    unsigned long total = 0;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        total += (unsigned long)__atomic_load_n(&slots[slot_of(i)], __ATOMIC_RELAXED);
    }
    sum = total;
}

static bool check_g(Trial trial) {
    return !origin || sum == stream_sum(trial);
}

static void clear_flag(Trial trial) {
    (void)trial;
    *flags[!origin] = 0;
}

static void run_fetch_add(Trial trial) {
    long* counter = flags[1];
    unsigned long total = 0;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        total += (unsigned long)__atomic_fetch_add(counter, 1, __ATOMIC_RELAXED);
    }
    sum = total;
}

static bool check_fetch_add(Trial trial) {
    return origin ? sum == sum_below(trial.count) : *flags[1] == trial.count;
}

static void notify_other(long value) {
    __atomic_store_n(flags[origin], value, __ATOMIC_RELEASE); // pairs with the load in wait_for
}

static void wait_for(long value) {
    const long* flag = flags[!origin];
    while (__atomic_load_n(flag, __ATOMIC_ACQUIRE) < value) {
    }
}

static void run_ping_pong(Trial trial) {
    for (long i = 1; i <= trial.count; ++i) {
        if (origin) {
            notify_other(i);
            wait_for(i);
        } else {
            wait_for(i);
            notify_other(i);
        }
    }
}

static void run_barrier(Trial trial) {
    for (long i = 1; i <= trial.count; ++i) {
        notify_other(i);
        wait_for(i);
    }
}

static bool check_flag(Trial trial) {
    return *flags[!origin] == trial.count;
}

static void prepare_put(Trial trial) {
    fill_pattern(local, origin ? trial.bytes / sizeof(long) : 0, trial);
}

static void run_iput(Trial trial) {
    long* dest = remote;
    const long* source = local;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        for (size_t element = 0; element < STRIDED_ELEMENTS; ++element) {
            dest[element * STRIDE] = source[element];
        }
        quiet();
    }
}

static bool check_iput(Trial trial) {
    return origin || holds_pattern(remote, STRIDED_ELEMENTS, STRIDE, trial);
}

static void clear_table(void) {
    memset(remote, 0, origin ? TABLE_LONGS * sizeof(long) : 0);
}

static void run_random_add(Trial trial) {
    long* table = remote;
    uint64_t state = (uint64_t)trial.stamp;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        __atomic_fetch_add(&table[next_random_index(&state, TABLE_BITS)], 1, __ATOMIC_RELAXED);
    }
    quiet();
}

static bool check_random_add(Trial trial) {
    return origin || undo_random_adds(remote, TABLE_BITS, trial);
}

// Private, since the system may not allow huge pages for shared memory.
static void make_large_table(void) {
    const size_t bytes = sizeof(long) << LARGE_TABLE_BITS;
    if (origin) {
        large_table = aligned_alloc((size_t)2 << 20, bytes);
        require(large_table != NULL, "allocate the large table");
        madvise(large_table, bytes, MADV_HUGEPAGE);
        memset(large_table, 0, bytes);
    }
}

static void run_large_add(Trial trial) {
    long* table = large_table;
    uint64_t state = (uint64_t)trial.stamp;
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        __atomic_fetch_add(&table[next_random_index(&state, LARGE_TABLE_BITS)], 1, __ATOMIC_RELAXED);
    }
}

static bool check_large_add(Trial trial) {
    return !origin || undo_random_adds(large_table, LARGE_TABLE_BITS, trial);
}

static void run_put(Trial trial) {
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        memcpy(remote, local, trial.bytes);
        quiet();
    }
}

static void run_put_stream(Trial trial) {
    for (long i = 1, count = origin ? trial.count : 0; i <= count; ++i) {
        memcpy(remote, local, trial.bytes);
        keep_copy();
        if (i % STREAM_WINDOW == 0 || i == count) {
            quiet();
        }
    }
}

static bool check_put(Trial trial) {
    return origin || holds_pattern(remote, trial.bytes / sizeof(long), 1, trial);
}

static void prepare_get(Trial trial) {
    fill_pattern(remote, origin ? 0 : trial.bytes / sizeof(long), trial);
}

static void run_get(Trial trial) {
    for (long i = 0, count = origin ? trial.count : 0; i < count; ++i) {
        memcpy(local, remote, trial.bytes);
        keep_copy();
    }
}

static bool check_get(Trial trial) {
    return !origin || holds_pattern(local, trial.bytes / sizeof(long), 1, trial);
}

static const Measurement measurements[] = {
    {"p", "a store", 8, .run = run_p, .check = check_stream},
    {"g", "a load", 8, .prepare = prepare_g, .run = run_g, .check = check_g},
    {"put_quiet", "a store, then a fence", 8, .run = run_put_quiet, .check = check_stream},
    {"fetch_add", "an atomic fetch-add", 8, .prepare = clear_flag, .run = run_fetch_add,
     .check = check_fetch_add},
    {"ping_pong", "a round trip of two flags", 8, .prepare = clear_flag, .run = run_ping_pong,
     .check = check_flag},
    {"barrier", "both set the other's flag and wait for their own", 0, .prepare = clear_flag,
     .run = run_barrier, .check = check_flag},
    {"iput", "a loop that copies 1,024 longs to every other element", STRIDED_ELEMENTS * sizeof(long),
     .prepare = prepare_put, .run = run_iput, .check = check_iput},
    {"random_add", "an atomic add at random places in 64 MiB", 8, .set_up = clear_table,
     .run = run_random_add, .check = check_random_add},
    {"large_add", "the same in 1 GiB of huge pages", 8, .set_up = make_large_table, .run = run_large_add,
     .check = check_large_add},
    {"put", "memcpy to shared memory, then a fence", 8, SWEEP_MAX_BYTES, .prepare = prepare_put,
     .run = run_put, .check = check_put},
    {"get", "memcpy from shared memory", 8, SWEEP_MAX_BYTES, .prepare = prepare_get, .run = run_get,
     .check = check_get},
    {"put_stream", "memcpy to shared memory, with a fence after every 64", 8, SWEEP_MAX_BYTES,
     .prepare = prepare_put, .run = run_put_stream, .check = check_put},
    {0},
};

int main(int argc, char** argv) {
    _Static_assert(TABLE_LONGS * sizeof(long) <= SWEEP_MAX_BYTES, "the table reuses the sweeps' memory");
    remote = allocate_shared(SWEEP_MAX_BYTES);
    flags[0] = allocate_shared(PAGE_BYTES);
    flags[1] = allocate_shared(PAGE_BYTES);
    origin = fork_pair();
    local = allocate_pages(SWEEP_MAX_BYTES);
    return pair_main(argc, argv, measurements);
}
