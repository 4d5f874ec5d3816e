// Each PE writes its number into the next PE's memory and reports what it was sent.
//
//     oshcc hello.c -o hello && oshrun -n 4 ./hello
#include <shmem.h>

#include <stdio.h>

static int sender = -1; // a global is symmetric: every PE has one, and any PE can address it

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();

    shmem_int_p(&sender, me, (me + 1) % pes);
    shmem_barrier_all(); // completes every PE's put

    printf("Hello from PE %d of %d, greeted by PE %d\n", me, pes, sender);
    const int correct = sender == (me + pes - 1) % pes;
    shmem_finalize();
    return correct ? 0 : 1;
}
