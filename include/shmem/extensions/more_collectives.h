/* Extension: more collectives, with the contract of collectives.h. Their buffers are in host memory. */
#ifndef ISOSHMEM_MORE_COLLECTIVES_H
#define ISOSHMEM_MORE_COLLECTIVES_H

#include "../collectives.h"

/* clang-format off */

/* Collective. The PEs that pass the same color form a team, in the order of their keys and then of their numbers
 * in the parent. A PE that passes a negative color gets SHMEM_TEAM_INVALID. Returns as shmem_team_split_strided. */
ISOSHMEM_EXPORT int shmemx_team_split_color(shmem_team_t parent_team, int color, int key, shmem_team_t* new_team);

/* shmemx_long_alltoallv sends member i the source_counts[i] elements from source[source_offsets[i]] on. What this PE
 * receives is packed into dest in the team's order, and dest_counts and dest_offsets are set to describe it. It is
 * an error if that is more than dest_capacity elements. */
#define ISOSHMEM_ALLTOALLV(F, T, N) \
    F(int, N##_alltoallv, _alltoallv, T, \
      (shmem_team_t team, T* dest, size_t dest_capacity, size_t* dest_counts, size_t* dest_offsets, \
       const T* source, const size_t* source_counts, const size_t* source_offsets), \
      (team, dest, dest_capacity, dest_counts, dest_offsets, source, source_counts, source_offsets))

/* shmemx_long_sum_reduce_scatter, and so on for each reduction. Member i gets counts[i] elements of the result: those
 * that follow the elements of the members before it. All pass the same counts. */
#define ISOSHMEM_SCATTERING_ROW(F, T, N, family) \
    F(int, N##family, family, T, (shmem_team_t team, T* dest, const T* source, const size_t* counts), (team, dest, source, counts))
#define ISOSHMEM_BITWISE_REDUCE_SCATTER(F, T, N) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _and_reduce_scatter) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _or_reduce_scatter) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _xor_reduce_scatter)
#define ISOSHMEM_ORDERED_REDUCE_SCATTER(F, T, N) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _max_reduce_scatter) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _min_reduce_scatter)
#define ISOSHMEM_ARITHMETIC_REDUCE_SCATTER(F, T, N) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _sum_reduce_scatter) \
    ISOSHMEM_SCATTERING_ROW(F, T, N, _prod_reduce_scatter)

/* shmemx_double_maxloc_reduce and shmemx_double_minloc_reduce find the greatest or least value and keep its index;
 * of equal values, the least index. Their elements are of the type shmemx_double_loc_t, and so on. */
#define ISOSHMEM_LOC_TYPE(F, T, N) typedef struct { T value; long index; } shmemx##N##_loc_t;
ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_LOC_TYPE, )

#define ISOSHMEM_LOC_REDUCTIONS(F, T, N) \
    ISOSHMEM_REDUCING_ROW(F, shmemx##N##_loc_t, N, _maxloc_reduce) \
    ISOSHMEM_REDUCING_ROW(F, shmemx##N##_loc_t, N, _minloc_reduce)

#define ISOSHMEM_MORE_COLLECTIVES_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_ALLTOALLV, F) \
    ISOSHMEM_INTEGER_TYPES(ISOSHMEM_BITWISE_REDUCE_SCATTER, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_ORDERED_REDUCE_SCATTER, F) \
    ISOSHMEM_ARITHMETIC_TYPES(ISOSHMEM_ARITHMETIC_REDUCE_SCATTER, F) \
    ISOSHMEM_BASIC_EXTENDED_AMO_TYPES(ISOSHMEM_LOC_REDUCTIONS, F)

ISOSHMEM_MORE_COLLECTIVES_TABLE(ISOSHMEM_DECLARE_EXTENSION)

/* clang-format on */

#endif
