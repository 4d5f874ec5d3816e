/* Requires that each CPU of the job has one OpenMP thread, and that PEs share none. The argument is the
 * number of CPUs. Every thread makes a call. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier) */
#include "require.h"

#include <sched.h>
#include <shmem.h>

static int threads;
static int users[CPU_SETSIZE];

int main(int argc, char** argv) {
    REQUIRE(argc == 2);
    int provided = 0;
    REQUIRE(shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) == 0);
    int own_threads = 0;
    cpu_set_t own_cpus;
    CPU_ZERO(&own_cpus);
#pragma omp parallel
    {
        cpu_set_t cpus;
        REQUIRE(sched_getaffinity(0, sizeof cpus, &cpus) == 0);
        shmem_int_atomic_inc(&threads, 0);
#pragma omp critical
        {
            ++own_threads;
            CPU_OR(&own_cpus, &own_cpus, &cpus);
        }
    }
    REQUIRE(own_threads == CPU_COUNT(&own_cpus));
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        REQUIRE(!CPU_ISSET(cpu, &own_cpus) || shmem_int_atomic_fetch_inc(&users[cpu], 0) == 0);
    }
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        REQUIRE(threads == strtol(argv[1], NULL, 10));
        printf("%d PEs with OpenMP: correct\n", shmem_n_pes());
    }
    shmem_finalize();
}
