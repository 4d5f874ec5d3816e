/* Extension: non-blocking collectives, and finer completion. The names follow the OpenSHMEM committee's
 * drafts.
 *
 * A routine that ends in _nb starts the operation, sets *request and returns 0. The operation then advances
 * while the program computes, and its buffers and arrays belong to it until the request has ended. All
 * members start the collectives of a team in the same order, blocking ones too, and they finish in that
 * order. Every request must be ended before shmem_finalize. */
#ifndef ISOSHMEM_REQUESTS_H
#define ISOSHMEM_REQUESTS_H

#include "more_collectives.h"

/* clang-format off */

/* A handle of an operation that has been started, and of none. */
typedef struct isoshmem_request* shmemx_req_h;
#define SHMEMX_REQ_INVALID ISOSHMEM_HANDLE(shmemx_req_h, 0)

/* When the operation is complete, these end the request, set it to SHMEMX_REQ_INVALID and return 0. Before then,
 * test returns 1. Both return -1 for a request that is SHMEMX_REQ_INVALID already. */
ISOSHMEM_EXPORT int shmemx_req_test(shmemx_req_h* request);
ISOSHMEM_EXPORT int shmemx_req_wait(shmemx_req_h* request);

/* A barrier or sync that is complete once all members have started it. */
ISOSHMEM_EXPORT int shmemx_barrier_all_nb(shmemx_req_h* request);
ISOSHMEM_EXPORT int shmemx_sync_all_nb(shmemx_req_h* request);
ISOSHMEM_EXPORT int shmemx_team_sync_nb(shmem_team_t team, shmemx_req_h* request);

#define ISOSHMEM_DECLARE_NB(result, stem, family, element, parameters, arguments) \
    ISOSHMEM_EXPORT result shmemx##stem##_nb(ISOSHMEM_UNPACK parameters, shmemx_req_h* request);

/* Every collective on a team has a non-blocking form, such as shmemx_long_sum_reduce_nb. */
ISOSHMEM_COLLECTIVE_TABLE(ISOSHMEM_DECLARE_NB)
ISOSHMEM_MORE_COLLECTIVES_TABLE(ISOSHMEM_DECLARE_NB)

/* A quiet for the operations that were issued before this call. */
ISOSHMEM_EXPORT int shmemx_quiet_nb(shmemx_req_h* request);
ISOSHMEM_EXPORT int shmemx_ctx_quiet_nb(shmem_ctx_t ctx, shmemx_req_h* request);

/* Waits until the sources of all non-blocking puts may be used again. Their data need not have arrived. */
ISOSHMEM_EXPORT void shmemx_local_complete(void);
ISOSHMEM_EXPORT void shmemx_ctx_local_complete(shmem_ctx_t ctx);

/* clang-format on */

#endif
