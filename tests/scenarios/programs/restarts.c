/* Restarts leave nothing more in the launcher, whose every exchange would get slower. This counts the values
 * that it has been given to keep. */
#include <shmem.h>

#include <dlfcn.h>
#include <stdio.h>

static long kept;
static long ring;

int PMIx_Put(unsigned char scope, const char* key, void* value) {
    ++kept;
    return ((int (*)(unsigned char, const char*, void*))dlsym(RTLD_NEXT, "PMIx_Put"))(scope, key, value);
}

int PMIx_Publish(const void* values, size_t count) {
    ++kept;
    return ((int (*)(const void*, size_t))dlsym(RTLD_NEXT, "PMIx_Publish"))(values, count);
}

int PMIx_Unpublish(char** keys, const void* options, size_t count) {
    const int status =
        ((int (*)(char**, const void*, size_t))dlsym(RTLD_NEXT, "PMIx_Unpublish"))(keys, options, count);
    kept -= status == 0;
    return status;
}

int main(void) {
    long kept_before = 0;
    for (long cycle = 1; cycle <= 36; ++cycle) {
        kept_before = kept;
        shmem_init();
        shmem_long_p(&ring, cycle, (shmem_my_pe() + 1) % shmem_n_pes());
        shmem_barrier_all();
        if (ring != cycle) {
            printf("FAILED: cycle %ld has received %ld\n", cycle, ring);
        }
        shmem_finalize();
    }
    if (kept == 0 || kept != kept_before) {
        printf("FAILED: the last cycle took the launcher from %ld values to %ld\n", kept_before, kept);
    }
}
