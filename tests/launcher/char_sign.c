/* Prints the larger of two chars, of which one has its highest bit set. */
#include <shmem.h>
#include <stdio.h>

static char mine, largest;

int main(void) {
    shmem_init();
    mine = (char)(shmem_my_pe() == 0 ? 1 : 200);
    shmem_max_reduce(SHMEM_TEAM_WORLD, &largest, &mine, 1);
    printf("%d\n", largest);
    shmem_finalize();
}
