/* Contexts, which are independent streams of operations, and the ordering and completion of those. */
#ifndef ISOSHMEM_CONTEXTS_H
#define ISOSHMEM_CONTEXTS_H

#include "constants.h"
#include "declare.h"

/* clang-format off */

/* Not collective. On failure: nonzero and SHMEM_CTX_INVALID. A team's context numbers PEs as the team does. */
ISOSHMEM_ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx))
ISOSHMEM_ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx))

/* Completes the context's operations and frees it. */
ISOSHMEM_ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx))

/* The team that the context was made from. */
ISOSHMEM_ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team))

/* Under SHMEM_CTX_SESSION_BATCH, signals share messages with other operations instead of leaving at once. */
ISOSHMEM_ROUTINE(void, shmem_ctx_session_start,
                 (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t* config, long config_mask))
ISOSHMEM_ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))

/* Each PE gets the puts, atomics and signals issued before a fence ahead of those issued after it. */
ISOSHMEM_ROUTINE(void, shmem_fence, (void))
ISOSHMEM_ROUTINE(void, shmem_ctx_fence, (shmem_ctx_t ctx))

/* Returns when the context's operations are complete, non-blocking ones included. */
ISOSHMEM_ROUTINE(void, shmem_quiet, (void))
ISOSHMEM_ROUTINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx))

/* As quiet, for the operations that went to the PEs listed. */
ISOSHMEM_ROUTINE(void, shmem_pe_quiet, (const int* target_pes, size_t npes))
ISOSHMEM_ROUTINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int* target_pes, size_t npes))

/* clang-format on */

#endif
