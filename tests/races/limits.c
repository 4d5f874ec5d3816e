/* Programs at the race detector's limits. The first argument names one. */
#include <shmem.h>

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* No barrier separates PE 1's stores from PE 0's get. */
static void large(size_t mebibytes) {
    const size_t size = mebibytes << 20;
    long* const field = shmem_malloc(size);
    if (shmem_my_pe() != 0) {
        memset(field, 1, size);
        return;
    }
    while (shmem_long_g(&field[size / sizeof(long) - 1], 1) == 0) {
        usleep(1000);
    }
    shmem_long_g(field, 1);
}

int main(int argc, char** argv) {
    static long words[2];
    shmem_init();
    const char* const name = argc > 1 ? argv[1] : "";
    if (strcmp(name, "large") == 0) {
        large(strtoul(argv[2], NULL, 10));
    } else if (strcmp(name, "never_quiet") == 0) {
        for (long i = 0; i < 300000; ++i) {
            shmem_long_atomic_inc(&words[shmem_my_pe()], 0);
        }
    } else if (strcmp(name, "crowd") == 0) {
        shmem_long_g(words, 0);
    } else if (strcmp(name, "gather") == 0) {
        shmem_long_p(&words[shmem_my_pe()], 1, 0);
        for (int pe = 0; pe < 2 && shmem_my_pe() == 0; ++pe) {
            shmem_long_g(&words[pe], 0);
        }
    } else if (strcmp(name, "global_exit") == 0) {
        shmem_global_exit(0);
    }
    shmem_finalize();
    return 0;
}
