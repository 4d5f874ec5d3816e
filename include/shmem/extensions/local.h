/* Extension: memory that one PE allocates alone and that all can reach, and offsets that name it. */
#ifndef ISOSHMEM_LOCAL_H
#define ISOSHMEM_LOCAL_H

#include "../constants.h"
#include "../declare.h"
#include "../types.h"

/* These three are in libshmem-local.so, which oshcc links when a program uses them. They are thread-safe and
 * not collective. They give NULL for a size of 0 and when there is no room. Blocks last until finalize. */

/* A block aligned to 16 bytes. */
ISOSHMEM_EXPORT void* shmemx_malloc_local(size_t size);

/* An aligned block. NULL unless alignment is a power of two up to 1 GiB. */
ISOSHMEM_EXPORT void* shmemx_align_local(size_t alignment, size_t size);

/* Frees a block of this PE's, from any thread. NULL is ignored. */
ISOSHMEM_EXPORT void shmemx_free_local(void* ptr);

/* Names a byte in a way that means the same on every PE. Adding n to it moves n bytes, and 0 names none. */
typedef uint64_t shmemx_offset_t;

/* The offset of an address in a local block, the heap, static data or a window. Any other has offset 0. */
ISOSHMEM_EXPORT shmemx_offset_t shmemx_offset_of(const void* addr);

/* The address that stands here for an offset from any PE, and NULL for 0. Pass it, with that PE's number, to
 * put, get, an atomic or shmem_ptr. It is an error if the offset names nothing. */
ISOSHMEM_EXPORT void* shmemx_address_of(shmemx_offset_t offset);

/* Collective. Like shmem_fcollectmem, but dest and source are any memory: for exchanging offsets and other
 * small things. dest takes size bytes from each member. Like shmem_team_sync, it completes no operation. */
ISOSHMEM_EXPORT void shmemx_allgather(shmem_team_t team, void* dest, const void* source, size_t size);

#endif
