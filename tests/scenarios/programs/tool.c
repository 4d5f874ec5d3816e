/* A profiling tool that replaces a few routines, and prints at finalize how often each was called. */
#include <pshmem.h>

#include <stdio.h>

static int puts_seen;
static int adds_seen;
static int quiets_seen;
static int barriers_seen;
static int last_level;

void shmem_long_p(long* dest, long value, int pe) {
    ++puts_seen;
    pshmem_long_p(dest, value, pe);
}

long shmem_ctx_long_atomic_fetch_add(shmem_ctx_t ctx, long* dest, long value, int pe) {
    ++adds_seen;
    return pshmem_ctx_long_atomic_fetch_add(ctx, dest, value, pe);
}

void shmem_quiet(void) {
    ++quiets_seen;
    pshmem_quiet();
}

void shmem_barrier_all(void) {
    ++barriers_seen;
    pshmem_barrier_all();
}

void shmem_pcontrol(int level, ...) {
    last_level = level;
}

void shmem_finalize(void) {
    pshmem_finalize();
    printf("p %d, fetch_add %d, quiet %d, barrier_all %d, level %d\n", puts_seen, adds_seen, quiets_seen,
           barriers_seen, last_level);
}
