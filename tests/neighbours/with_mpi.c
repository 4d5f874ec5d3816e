/* usage: with_mpi PES FIRST_TO_START FIRST_TO_END, where each of the last two is mpi or shmem
 * Uses each library alone while the other is not running, and both on the same memory in between.
 *
 * A start of mpi-alone ends MPI before shmem_init. An end of global-exit has the last PE call that. */
#include "require.h"

#include <mpi.h>
#include <shmem.h>
#include <string.h>

enum { count = 1 << 15 }; /* beyond MPI's eager limit */

static int pes;
static long in_static_data[count];

static void use_mpi(void) {
    int rank = -1;
    int sum = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Allreduce(&rank, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    REQUIRE(sum == pes * (pes - 1) / 2);
}

/* A new context makes new connections, and so needs the launcher again. */
static void use_shmem(void) {
    static int arrivals;
    shmem_ctx_t context;
    REQUIRE(shmem_n_pes() == pes && shmem_ctx_create(0, &context) == 0);
    for (int pe = 0; pe < pes; ++pe) {
        shmem_ctx_int_atomic_inc(context, &arrivals, pe);
    }
    shmem_ctx_destroy(context);
    shmem_barrier_all();
    REQUIRE(arrivals == pes);
    arrivals = 0;
    shmem_barrier_all();
}

/* The data goes right by SHMEM, and comes back by MPI. The target of the put is inside MPI meanwhile. */
static void use_both(long* there, long* back) {
    const int me = shmem_my_pe();
    const int right = (me + 1) % pes;
    const int left = (me + pes - 1) % pes;
    for (int i = 0; i < count; ++i) {
        back[i] = (long)me * count + i;
    }
    for (int turn = 0; turn < 2; ++turn) {
        if (me % 2 == turn) {
            shmem_long_put(there, back, count, right);
            shmem_quiet();
        }
        MPI_Barrier(MPI_COMM_WORLD);
    }
    memset(back, 0, count * sizeof *back);
    MPI_Sendrecv(there, count, MPI_LONG, left, 0, back, count, MPI_LONG, right, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    for (int i = 0; i < count; ++i) {
        REQUIRE(back[i] == (long)me * count + i);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

int main(int argc, char** argv) {
    REQUIRE(argc == 4);
    REQUIRE(strcmp(SHMEM_VENDOR_STRING, "Isoshmem") == 0); /* Open MPI has a shmem.h too */
    pes = (int)strtol(argv[1], NULL, 10);

    if (strcmp(argv[2], "shmem") == 0) {
        shmem_init();
        use_shmem();
        MPI_Init(NULL, NULL);
    } else {
        MPI_Init(NULL, NULL);
        use_mpi();
        if (strcmp(argv[2], "mpi-alone") == 0) {
            MPI_Finalize();
        }
        shmem_init();
    }

    char library[SHMEM_MAX_NAME_LEN];
    shmem_info_get_name(library);
    REQUIRE(strcmp(library, "Isoshmem") == 0);
    int rank = -1;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    REQUIRE(rank == shmem_my_pe());
    long* const in_heap = shmem_malloc(sizeof in_static_data);
    use_both(in_heap, in_static_data);
    use_both(in_static_data, in_heap);
    shmem_free(in_heap);

    if (strcmp(argv[3], "global-exit") == 0 && rank == pes - 1) {
        puts("leaving");
        shmem_global_exit(9);
    }
    if (strcmp(argv[3], "mpi") == 0) {
        MPI_Finalize();
        use_shmem();
        shmem_finalize();
    } else {
        shmem_finalize();
        use_mpi();
        MPI_Finalize();
    }
    if (rank == 0) {
        printf("%d PEs with MPI: correct\n", pes);
    }
}
