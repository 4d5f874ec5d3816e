/* The even and the odd ranks each become a job, numbered backwards. Then all become one. */
#include "require.h"

#include <shmem/mpi.h>

static int sum;

static void run_on(MPI_Comm communicator, int ends_job) {
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(communicator, &rank);
    MPI_Comm_size(communicator, &size);
    sum = 0;
    REQUIRE(shmemx_init_mpi(communicator) == 0 && shmem_my_pe() == rank && shmem_n_pes() == size);
    if (ends_job) {
        shmem_global_exit(9);
    }
    shmem_ctx_t context;
    REQUIRE(shmem_ctx_create(0, &context) == 0);
    for (int pe = 0; pe < size; ++pe) {
        shmem_ctx_int_atomic_add(context, &sum, rank, pe);
    }
    shmem_ctx_destroy(context);
    shmem_barrier_all();
    REQUIRE(sum == size * (size - 1) / 2);
    shmem_finalize();
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    int rank = 0;
    int size = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    run_on(half, argc > 1 && rank == 1);
    MPI_Comm_free(&half);
    run_on(MPI_COMM_WORLD, 0);
    MPI_Finalize();
    if (rank == 0) {
        printf("%d ranks: correct\n", size);
    }
}
