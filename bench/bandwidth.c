// The time of one transfer between private memory and another PE's heap, from 8 bytes to 64 MiB.
#include "harness/job.h"
#include "harness/workload.h"

static long* local;
static long* remote;

static void prepare_put(Trial trial) {
    if (is_origin()) {
        fill_pattern(local, trial.bytes / sizeof(long), trial);
    }
}

static void run_put(Trial trial) {
    if (!is_origin()) {
        return;
    }
    const int pe = target_pe();
    for (long i = 0; i < trial.count; ++i) {
        shmem_putmem(remote, local, trial.bytes, pe);
        shmem_quiet();
    }
}

static void run_put_stream(Trial trial) {
    if (!is_origin()) {
        return;
    }
    const int pe = target_pe();
    for (long i = 1; i <= trial.count; ++i) {
        shmem_putmem_nbi(remote, local, trial.bytes, pe);
        if (i % STREAM_WINDOW == 0 || i == trial.count) {
            shmem_quiet();
        }
    }
}

static void run_put_burst(Trial trial) {
    const int pe = target_pe();
    for (long left = is_origin() ? trial.count : 0; left-- > 0;) {
        shmem_putmem(remote, local, trial.bytes, pe);
        if (left % STREAM_WINDOW == 0) {
            shmem_quiet();
        }
    }
}

static bool check_put(Trial trial) {
    return !is_target() || holds_pattern(remote, trial.bytes / sizeof(long), 1, trial);
}

static void prepare_get(Trial trial) {
    if (is_target()) {
        fill_pattern(remote, trial.bytes / sizeof(long), trial);
    }
}

static void run_get(Trial trial) {
    if (!is_origin()) {
        return;
    }
    const int pe = target_pe();
    for (long i = 0; i < trial.count; ++i) {
        shmem_getmem(local, remote, trial.bytes, pe);
        // If the get is inlined as a copy, the compiler must not merge one with the next.
        __asm__ volatile("" ::: "memory");
    }
}

static bool check_get(Trial trial) {
    return !is_origin() || holds_pattern(local, trial.bytes / sizeof(long), 1, trial);
}

static const Measurement measurements[] = {
    {"put", "shmem_putmem, then shmem_quiet", 8, SWEEP_MAX_BYTES, .prepare = prepare_put, .run = run_put,
     .check = check_put},
    {"get", "shmem_getmem", 8, SWEEP_MAX_BYTES, .prepare = prepare_get, .run = run_get, .check = check_get},
    {"put_stream", "shmem_putmem_nbi, with shmem_quiet after every 64", 8, SWEEP_MAX_BYTES,
     .prepare = prepare_put, .run = run_put_stream, .check = check_put},
    {"put_burst", "the same with shmem_putmem", 8, SWEEP_MAX_BYTES, .prepare = prepare_put,
     .run = run_put_burst, .check = check_put},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    local = allocate_pages(SWEEP_MAX_BYTES);
    remote = allocate_symmetric(SWEEP_MAX_BYTES / sizeof(long));
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
