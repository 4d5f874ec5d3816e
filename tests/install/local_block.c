/* Each PE writes into a block that the next has allocated alone, so the program needs libshmem-local. */
#include <shmem.h>
#include <shmemx.h>
#include <stdio.h>

static shmemx_offset_t offset;

int main(void) {
    shmem_init();
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    const int next = (me + 1) % pes;

    int* sender = shmemx_malloc_local(sizeof *sender);
    offset = shmemx_offset_of(sender);
    shmem_barrier_all();
    shmem_int_p(shmemx_address_of(shmem_uint64_g(&offset, next)), me, next);
    shmem_barrier_all();

    printf("PE %d of %d heard from PE %d\n", me, pes, *sender);
    const int correct = *sender == (me + pes - 1) % pes;
    shmem_finalize();
    return correct ? 0 : 1;
}
