/* Each PE passes a number to the next. Valid as C and as C++; needs the maths library. */
#include <math.h>
#include <shmem.h>
#include <stdio.h>

static double received;

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    shmem_double_p(&received, cbrt(8.0 * me), (me + 1) % shmem_n_pes());
    shmem_barrier_all();
    printf("%d got %.0f\n", me, received);
    shmem_finalize();
    return 0;
}
