#include "../harness/job.h"
#include "library.h"

#include <shmemx.h>

static shmemx_req_h request;
static size_t* dest_counts;
static size_t* dest_offsets;

void start_library(int* argc, char*** argv, int* rank,
                   int* size) { // NOLINT(readability-non-const-parameter): as MPI_Init
    (void)argc;
    (void)argv;
    shmem_init();
    *rank = shmem_my_pe();
    *size = shmem_n_pes();
    dest_counts = allocate_pages(2 * (size_t)*size * sizeof(size_t));
    dest_offsets = dest_counts + *size;
}

int finish_with(int argc, char** argv, const Measurement* table) {
    const int status = job_main(argc, argv, table);
    shmem_finalize();
    return status;
}

long* allocate_longs(size_t count) {
    return allocate_symmetric(count);
}

void start_sum(long* dest, const long* source, size_t count) {
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, dest, source, count, &request);
}

void wait_for_sum(void) {
    shmemx_req_wait(&request);
}

size_t exchange_unevenly(long* dest, size_t capacity, const long* source, const size_t* counts,
                         const size_t* offsets) {
    shmemx_long_alltoallv(SHMEM_TEAM_WORLD, dest, capacity, dest_counts, dest_offsets, source, counts,
                          offsets);
    return dest_offsets[target_pe()] + dest_counts[target_pe()];
}
