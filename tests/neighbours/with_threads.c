/* Threads that communicate at once, on the default context and on their own. With an argument they also race.
 */
#include "require.h"

#include <pthread.h>
#include <shmem.h>

enum { n_threads = 4, rounds = 100, most = 4096 };

static long arrivals;
static long cells[n_threads][most];
static int races;
static volatile int unguarded;

static void* work(void* row) {
    const int right = (shmem_my_pe() + 1) % shmem_n_pes();
    shmem_ctx_t context = SHMEM_CTX_DEFAULT;
    REQUIRE(row < (void*)cells[2] || shmem_ctx_create(0, &context) == 0);
    long buffer[most] = {0};
    for (int round = 0; round < rounds; ++round) {
        const size_t count = round % 2 != 0 ? most : 3;
        if (races) {
            ++unguarded;
        }
        shmem_ctx_long_atomic_fetch_inc(context, &arrivals, right);
        shmem_ctx_long_put(context, row, buffer, count, right);
        shmem_ctx_quiet(context);
        shmem_ctx_long_get(context, buffer, row, count, right);
        REQUIRE(buffer[0]++ == round);
    }
    return NULL;
}

int main(int argc, char** argv) {
    (void)argv;
    races = argc > 1;
    int provided = 0;
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
    pthread_t threads[n_threads];
    for (int i = 0; i < n_threads; ++i) {
        REQUIRE(pthread_create(&threads[i], NULL, work, cells[i]) == 0);
    }
    for (int i = 0; i < n_threads; ++i) {
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    }
    shmem_barrier_all();
    REQUIRE(arrivals == (long)n_threads * rounds && cells[1][0] == rounds - 1);
    if (shmem_my_pe() == 0) {
        printf("%d PEs with threads: correct\n", shmem_n_pes());
    }
    shmem_finalize();
}
