/* Collectives on teams.
 *
 * All members make the same calls in the same order, with the same arguments but for collect's nelems. dest
 * and source should be symmetric; private host memory works too, but is slower and not portable. On return
 * this PE's dest is written and its source may be reused. Calls may follow each other with no
 * synchronisation, and threads may call them at once on different teams. Those with a result return 0. */
#ifndef ISOSHMEM_COLLECTIVES_H
#define ISOSHMEM_COLLECTIVES_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* Completes the default context's operations, then waits for all PEs. */
ISOSHMEM_ROUTINE(void, shmem_barrier_all, (void))

/* Waits for all PEs, or for the team. Publishes this PE's own stores, but completes no operation. */
ISOSHMEM_ROUTINE(void, shmem_sync_all, (void))
ISOSHMEM_ROUTINE(int, shmem_team_sync, (shmem_team_t team))

#define ISOSHMEM_TEAM_ROW(F, stem, family, E, T) \
    F(int, stem, family, E, (shmem_team_t team, T* dest, const T* source, size_t nelems), \
      (team, dest, source, nelems))

/* Blocks have nelems elements, or bytes in a mem form. broadcast copies the source of the team's PE_root to
 * every dest, the root's too. collect joins a block from each PE, in team order; in fcollect the blocks are
 * of one size. alltoall sends block j of PE i to block i of PE j. In alltoalls the elements are sst apart in
 * source and dst apart in dest. */
#define ISOSHMEM_MOVING_ROWS(F, E, T, N, S) \
    F(int, N##_broadcast##S, _broadcast, E, \
      (shmem_team_t team, T* dest, const T* source, size_t nelems, int PE_root), \
      (team, dest, source, nelems, PE_root)) \
    ISOSHMEM_TEAM_ROW(F, N##_collect##S, _collect, E, T) \
    ISOSHMEM_TEAM_ROW(F, N##_fcollect##S, _fcollect, E, T) \
    ISOSHMEM_TEAM_ROW(F, N##_alltoall##S, _alltoall, E, T) \
    F(int, N##_alltoalls##S, _alltoalls, E, \
      (shmem_team_t team, T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems), \
      (team, dest, source, dst, sst, nelems))
#define ISOSHMEM_MOVING_COLLECTIVES(F, T, N) ISOSHMEM_MOVING_ROWS(F, T, T, N, )

/* Reductions and scans work element by element, and dest may be source. A reduction combines all members'
 * sources, and gives the same bits on every PE, and in every run with the same layout of PEs on nodes. inscan
 * sums the members up to this one; exscan sums those before it, and gives the first PE zeros. */
#define ISOSHMEM_REDUCING_ROW(F, T, N, family) ISOSHMEM_TEAM_ROW(F, N##family, family, T, T)
#define ISOSHMEM_BITWISE_REDUCTIONS(F, T, N) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _and_reduce) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _or_reduce) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _xor_reduce)
#define ISOSHMEM_ORDERED_REDUCTIONS(F, T, N) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _max_reduce) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _min_reduce)
#define ISOSHMEM_ARITHMETIC_REDUCTIONS(F, T, N) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _sum_reduce) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _prod_reduce) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _sum_inscan) \
    ISOSHMEM_REDUCING_ROW(F, T, N, _sum_exscan)

#define ISOSHMEM_COLLECTIVE_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_MOVING_COLLECTIVES, F) \
    ISOSHMEM_MOVING_ROWS(F, char, void, , mem) \
    ISOSHMEM_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCTIONS, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_ORDERED_REDUCTIONS, F) \
    ISOSHMEM_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCTIONS, F)

ISOSHMEM_COLLECTIVE_TABLE(ISOSHMEM_DECLARE)

/* clang-format on */

#endif
