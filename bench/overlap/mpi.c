#include "../harness/mpi_job.h"
#include "library.h"

#include <mpi.h>

static MPI_Request request;
static int processes;
static int* arrays; // the counts and offsets of the source, and of the destination

void start_library(int* argc, char*** argv, int* rank, int* size) {
    MPI_Init(argc, argv);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
    processes = *size;
    arrays = allocate_pages(4 * (size_t)processes * sizeof(int));
}

int finish_with(int argc, char** argv, const Measurement* table) {
    const Group world = mpi_world();
    const int status = measure_main(argc, argv, &world, table);
    MPI_Finalize();
    return status;
}

long* allocate_longs(size_t count) {
    return allocate_pages(count * sizeof(long));
}

void start_sum(long* dest, const long* source, size_t count) {
    MPI_Iallreduce(source, dest, (int)count, MPI_LONG, MPI_SUM, MPI_COMM_WORLD, &request);
}

void wait_for_sum(void) {
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

size_t exchange_unevenly(long* dest, size_t capacity, const long* source, const size_t* counts,
                         const size_t* offsets) {
    int* source_counts = arrays;
    int* source_offsets = source_counts + processes;
    int* dest_counts = source_offsets + processes;
    int* dest_offsets = dest_counts + processes;
    for (int rank = 0; rank < processes; ++rank) {
        source_counts[rank] = (int)counts[rank];
        source_offsets[rank] = (int)offsets[rank];
    }
    MPI_Alltoall(source_counts, 1, MPI_INT, dest_counts, 1, MPI_INT, MPI_COMM_WORLD);
    int total = 0;
    for (int rank = 0; rank < processes; total += dest_counts[rank++]) {
        dest_offsets[rank] = total;
    }
    require((size_t)total <= capacity, "hold what the others send");
    MPI_Alltoallv(source, source_counts, source_offsets, MPI_LONG, dest, dest_counts, dest_offsets, MPI_LONG,
                  MPI_COMM_WORLD);
    return (size_t)total;
}
