// The time of one small operation that is complete before the next begins.
//
// A library may inline these operations as relaxed atomic accesses. Every value read goes into a
// checked sum, and successive operations use different addresses, so that none can be dropped.
#include "harness/job.h"
#include "harness/workload.h"

static long* heap_slots;
static _Alignas(PAGE_BYTES) long global_slots[SLOTS];

static long* slots; // one of the two above
static unsigned long sum;

static void use_heap(void) {
    slots = heap_slots;
}

static void use_global(void) {
    slots = global_slots;
}

static void fill_slots(Trial trial) {
    if (is_target()) {
        fill_pattern(slots, SLOTS, trial);
    }
}

static void clear_counter(Trial trial) {
    (void)trial;
    slots[0] = 0;
}

static void run_g(Trial trial) {
    if (!is_origin()) {
        return;
    }
    const long* source = slots;
    const int pe = target_pe();
    unsigned long total = 0;
    for (long i = 0; i < trial.count; ++i) {
        total += (unsigned long)shmem_long_g(&source[slot_of(i)], pe);
    }
    sum = total;
}

static bool check_g(Trial trial) {
    return !is_origin() || sum == stream_sum(trial);
}

static void run_put_quiet(Trial trial) {
    if (!is_origin()) {
        return;
    }
    long* dest = slots;
    const int pe = target_pe();
    for (long i = 0; i < trial.count; ++i) {
        const long value = pattern_at(trial, slot_of(i));
        shmem_putmem(&dest[slot_of(i)], &value, sizeof value, pe);
        shmem_quiet();
    }
}

static bool check_put_quiet(Trial trial) {
    return !is_target() || holds_stream(slots, trial);
}

static void run_fetch_add(Trial trial) {
    if (!is_origin()) {
        return;
    }
    long* counter = slots;
    const int pe = target_pe();
    unsigned long total = 0;
    for (long i = 0; i < trial.count; ++i) {
        total += (unsigned long)shmem_long_atomic_fetch_add(counter, 1, pe);
    }
    sum = total;
}

static bool check_fetch_add(Trial trial) {
    return is_origin() ? sum == sum_below(trial.count) : slots[0] == (is_target() ? trial.count : 0);
}

static inline void play_ping_pong(Trial trial, void (*await)(long* ball, long value)) {
    long* ball = slots;
    const int pe = target_pe();
    if (is_origin()) {
        for (long i = 1; i <= trial.count; ++i) {
            shmem_long_p(ball, i, pe);
            await(ball, i);
        }
    } else if (is_target()) {
        for (long i = 1; i <= trial.count; ++i) {
            await(ball, i);
            shmem_long_p(ball, i, 0);
        }
    }
}

static void await_in_library(long* ball, long value) {
    shmem_long_wait_until(ball, SHMEM_CMP_EQ, value);
}

// NOLINTNEXTLINE(readability-non-const-parameter): it has the type of the other
static void await_by_loads(long* ball, long value) {
    while (__atomic_load_n(ball, __ATOMIC_ACQUIRE) != value) {
    }
}

static void run_ping_pong(Trial trial) {
    play_ping_pong(trial, await_in_library);
}

static void run_spin_ping_pong(Trial trial) {
    play_ping_pong(trial, await_by_loads);
}

static bool check_ping_pong(Trial trial) {
    return slots[0] == (is_origin() || is_target() ? trial.count : 0);
}

static const Measurement measurements[] = {
    {"g", "shmem_long_g", 8, .set_up = use_heap, .prepare = fill_slots, .run = run_g, .check = check_g},
    {"put_quiet", "shmem_putmem, then shmem_quiet", 8, .set_up = use_heap, .run = run_put_quiet,
     .check = check_put_quiet},
    {"fetch_add", "shmem_long_atomic_fetch_add", 8, .set_up = use_heap, .prepare = clear_counter,
     .run = run_fetch_add, .check = check_fetch_add},
    {"ping_pong", "a round trip of shmem_long_p and shmem_long_wait_until", 8, .set_up = use_heap,
     .prepare = clear_counter, .run = run_ping_pong, .check = check_ping_pong},
    {"spin_ping_pong", "ping_pong, waiting by plain loads", 8, .set_up = use_heap, .prepare = clear_counter,
     .run = run_spin_ping_pong, .check = check_ping_pong},
    {"global_g", "g on a global variable", 8, .set_up = use_global, .prepare = fill_slots, .run = run_g,
     .check = check_g},
    {"global_put_quiet", "put_quiet on a global variable", 8, .set_up = use_global, .run = run_put_quiet,
     .check = check_put_quiet},
    {"global_fetch_add", "fetch_add on a global variable", 8, .set_up = use_global, .prepare = clear_counter,
     .run = run_fetch_add, .check = check_fetch_add},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    heap_slots = allocate_symmetric(SLOTS);
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
