/* Teams. SHMEM_TEAM_INVALID gives -1, NULL or a nonzero result, as fits the routine. */
#ifndef ISOSHMEM_TEAMS_H
#define ISOSHMEM_TEAMS_H

#include "constants.h"
#include "declare.h"

/* clang-format off */

/* This PE's number in the team, and the team's size. */
ISOSHMEM_ROUTINE(int, shmem_team_my_pe, (shmem_team_t team))
ISOSHMEM_ROUTINE(int, shmem_team_n_pes, (shmem_team_t team))

/* Copies the fields that config_mask selects, and returns 0. */
ISOSHMEM_ROUTINE(int, shmem_team_get_config,
                 (shmem_team_t team, long config_mask, shmem_team_config_t* config))

/* The number in dest_team of src_team's PE src_pe, or -1. */
ISOSHMEM_ROUTINE(int, shmem_team_translate_pe, (shmem_team_t src_team, int src_pe, shmem_team_t dest_team))

/* Collective on the parent. Makes a team of size of its PEs: start, start + stride, and so on. The others get
 * SHMEM_TEAM_INVALID. config may be NULL if config_mask is 0. Returns 0, or nonzero on every PE if that
 * leaves the parent, a config is invalid, or a member already has 4,096 teams. */
ISOSHMEM_ROUTINE(int, shmem_team_split_strided,
                 (shmem_team_t parent_team, int start, int stride, int size,
                  const shmem_team_config_t* config, long config_mask, shmem_team_t* new_team))

/* Collective on the parent. Lays it out in rows of xrange, the last of which may be short, and gives each PE
 * its row as xaxis_team and its column as yaxis_team. Returns 0, or nonzero on every PE. */
ISOSHMEM_ROUTINE(int, shmem_team_split_2d,
                 (shmem_team_t parent_team, int xrange,
                  const shmem_team_config_t* xaxis_config, long xaxis_mask, shmem_team_t* xaxis_team,
                  const shmem_team_config_t* yaxis_config, long yaxis_mask, shmem_team_t* yaxis_team))

/* Collective on the team. Contexts that are left on it are completed and destroyed. */
ISOSHMEM_ROUTINE(void, shmem_team_destroy, (shmem_team_t team))

/* As shmem_ptr, with pe numbered in the team. */
ISOSHMEM_ROUTINE(void*, shmem_team_ptr, (shmem_team_t team, const void* dest, int pe))

/* clang-format on */

#endif
