/* An optimised program, whose inlined calls a profiling tool must see all the same. */
#include <shmem.h>

#ifndef ISOSHMEM_INLINE
#error "nothing is inlined, so a tool would have nothing to miss"
#endif

static long sum;

int main(void) {
    shmem_init();
    shmem_pcontrol(2);
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    long* const slots = shmem_calloc(5, sizeof(long));
    for (int i = 0; i < 5; ++i) {
        shmem_p(slots + i, i, next);
    }
    for (int i = 0; i < 3; ++i) {
        shmem_atomic_fetch_add(SHMEM_CTX_DEFAULT, &sum, 2, next);
    }
    shmem_quiet();
    shmem_barrier_all();
    const int right = slots[4] == 4 && sum == 6;
    shmem_free(slots);
    shmem_finalize();
    return right ? 0 : 1;
}
