// MPI_Finalize closes the connection to the launcher before most PEs have first met.
#include "require.h"

#include <mpi.h>
#include <shmem.h>

static long greetings;

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    shmem_init();
    MPI_Finalize();
    for (int pe = 0; pe < shmem_n_pes(); ++pe) {
        shmem_long_atomic_fetch_inc(&greetings, pe);
    }
    shmem_barrier_all();
    REQUIRE(greetings == shmem_n_pes());
    if (shmem_my_pe() == 0) {
        printf("%d PEs: correct\n", shmem_n_pes());
    }
    shmem_finalize();
}
