/* Extension: telling the race detector what is intended. */
#ifndef ISOSHMEM_RACES_H
#define ISOSHMEM_RACES_H

#include "../declare.h"

#include <stddef.h>

/* From now on, races on these bytes of symmetric memory are not reported, on any PE's copy. A PE that reads
 * one word there counts as having waited for it. One PE's call is enough, and the mark ends when the block is
 * freed. Without SHMEM_RACES it only checks its arguments. */
ISOSHMEM_EXPORT void shmemx_allow_races(const void* addr, size_t size);

#endif
