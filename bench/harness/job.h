// An OpenSHMEM job as a Group. The programs use only OpenSHMEM 1.4, so that older libraries build them.
//
// In a one-sided measurement PE 0 is the origin and the last PE the target. A PE with nothing to do
// returns from `run` at once, and so waits in a barrier.
#pragma once

#include "measure.h"

#include <shmem.h>

static inline int target_pe(void) {
    return shmem_n_pes() - 1;
}

static inline bool is_origin(void) {
    return shmem_my_pe() == 0;
}

static inline bool is_target(void) {
    return shmem_my_pe() == target_pe();
}

// Symmetric memory, aligned to a page and not yet touched. Collective; ends the job if the heap is full.
long* allocate_symmetric(size_t longs);

// measure_main for all PEs, between shmem_init and shmem_finalize.
int job_main(int argc, char** argv, const Measurement* table);
