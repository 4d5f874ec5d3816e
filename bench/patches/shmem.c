// The patches by shmem_double_ibput and shmemx_double_ibaccumulate.
#include "../harness/job.h"
#include "measurements.h"

#include <shmemx.h>

static void put_patch(void) {
    shmem_double_ibput(matrix + CORNER, patch, MATRIX, PATCH, PATCH, PATCH, target_pe());
    shmem_quiet();
}

static void accumulate_patch(void) {
    shmemx_double_ibaccumulate(matrix + CORNER, patch, 1, MATRIX, PATCH, PATCH, PATCH, target_pe());
    shmem_quiet();
}

int main(int argc, char** argv) {
    shmem_init();
    sends = is_origin();
    receives = is_target();
    patch = (double*)allocate_pages(PATCH_BYTES);
    matrix = (double*)allocate_symmetric((size_t)MATRIX * MATRIX);
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
