/* Uses my_pe, num_pes and shmemx_wtime: the library's, or with one of these macros its own. */
#ifdef __clang_analyzer__
#define SHMEM_OLD_NAMES
#endif
#include <shmemx.h>
#include <stdio.h>

#if defined(OWN_VARIABLES)
int my_pe;
static int num_pes;
#define my_pe() (my_pe = shmem_my_pe())
#define num_pes() (num_pes = shmem_n_pes())
#elif defined(OWN_FUNCTIONS)
OWN_FUNCTIONS int my_pe(void) {
    return shmem_my_pe() + 10;
}
OWN_FUNCTIONS double shmemx_wtime(void) {
    return -1;
}
#define num_pes shmem_n_pes
#endif

int main(void) {
    shmem_init();
    printf("PE %d of %d, clock %s\n", my_pe(), num_pes(), shmemx_wtime() > 0 ? "runs" : "is ours");
    shmem_finalize();
    return 0;
}
