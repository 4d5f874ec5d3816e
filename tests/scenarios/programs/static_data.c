/* Reaches every kind of static data on the next PE. With an argument, PE 1 goes on to put to a global of a
 * shared library, which is not symmetric. */
#include <shmem.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

long* library_global(void);

#define LARGE (200L * 1024 * 1024 / (long)sizeof(long))
#define PAGE_LONGS 512L

long initialised = 11;
static long zeroed;
static long large[LARGE];
/* Its last page holds a value but is not touched before shmem_init. */
static long untouched[256 * PAGE_LONGS] = {[256 * PAGE_LONGS - 1] = 13};

static void check(int holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "FAILED on PE %d: %s\n", shmem_my_pe(), what);
        shmem_global_exit(EXIT_FAILURE);
    }
}

static void pass_on(long* variable, long first_value, const char* what) {
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    check(shmem_long_atomic_swap(variable, 100 + next, next) == first_value, what);
    shmem_barrier_all();
    check(*variable == 100 + shmem_my_pe(), what);
}

int main(int argc, char** argv) {
    (void)argv;
    static long local = 12;
    large[LARGE / 2] = 14;

    /* Alternating protections keep these apart, so that PEs have different numbers of mappings. */
    const char* const rank = getenv("PMIX_RANK");
    void* mapping = NULL;
    for (int i = 0; i <= 5 * (rank != NULL ? atoi(rank) : 0); ++i) {
        mapping = mmap(NULL, 4096, i % 2 == 0 ? PROT_READ | PROT_WRITE : PROT_READ,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    }

    shmem_init();
    pass_on(&initialised, 11, "an initialised global");
    pass_on(&zeroed, 0, "a zeroed global");
    pass_on(&local, 12, "a function's static");
    pass_on(&untouched[256 * PAGE_LONGS - 1], 13, "a page that was never loaded");
    pass_on(&large[LARGE / 2], 14, "a value stored before shmem_init");
    pass_on(&large[LARGE - 1], 0, "the end of a large array");
    check(!shmem_addr_accessible(mapping, 0), "other mappings are not symmetric");
    check(!shmem_addr_accessible(library_global(), 0), "a library's global is not symmetric");
    if (argc > 1 && shmem_my_pe() == 1) {
        shmem_long_p(library_global(), 1, 0);
    }
    shmem_finalize();
}
