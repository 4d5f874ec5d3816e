/* Contexts, which are independent streams of operations, and the ordering and completion of those.
 *
 * A routine that takes no context uses SHMEM_CTX_DEFAULT. Those below that return nothing ignore
 * SHMEM_CTX_INVALID. */
#ifndef ISOSHMEM_CONTEXTS_H
#define ISOSHMEM_CONTEXTS_H

#include "constants.h"
#include "declare.h"

/* clang-format off */

/* Makes a context that numbers PEs as the world or the team does. options is 0 or SHMEM_CTX_ promises. Not
 * collective. Returns 0, or on failure nonzero and SHMEM_CTX_INVALID. */
ISOSHMEM_ROUTINE(int, shmem_ctx_create, (long options, shmem_ctx_t* ctx))
ISOSHMEM_ROUTINE(int, shmem_team_create_ctx, (shmem_team_t team, long options, shmem_ctx_t* ctx))

/* Completes the context's operations and frees it. */
ISOSHMEM_ROUTINE(void, shmem_ctx_destroy, (shmem_ctx_t ctx))

/* Gives 0 and the team that the context was made from; for SHMEM_CTX_INVALID, nonzero and
 * SHMEM_TEAM_INVALID. */
ISOSHMEM_ROUTINE(int, shmem_ctx_get_team, (shmem_ctx_t ctx, shmem_team_t* team))

/* A session is a hint, and neither end of it orders or completes anything. Under SHMEM_CTX_SESSION_BATCH,
 * signals share messages with other operations instead of leaving at once. Not collective. */
ISOSHMEM_ROUTINE(void, shmem_ctx_session_start,
                 (shmem_ctx_t ctx, long options, const shmem_ctx_session_config_t* config, long config_mask))
ISOSHMEM_ROUTINE(void, shmem_ctx_session_stop, (shmem_ctx_t ctx))

/* Each PE gets the context's puts, atomics and signals from before a fence ahead of those from after it. It
 * promises no completion, and does not order non-blocking gets. */
ISOSHMEM_ROUTINE(void, shmem_fence, (void))
ISOSHMEM_ROUTINE(void, shmem_ctx_fence, (shmem_ctx_t ctx))

/* Returns when the context's operations are complete, non-blocking ones included. */
ISOSHMEM_ROUTINE(void, shmem_quiet, (void))
ISOSHMEM_ROUTINE(void, shmem_ctx_quiet, (shmem_ctx_t ctx))

/* As quiet, for the operations that went to the npes PEs listed, which are numbered as the context does. */
ISOSHMEM_ROUTINE(void, shmem_pe_quiet, (const int* target_pes, size_t npes))
ISOSHMEM_ROUTINE(void, shmem_ctx_pe_quiet, (shmem_ctx_t ctx, const int* target_pes, size_t npes))

/* clang-format on */

#endif
