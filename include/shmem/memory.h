/* The symmetric heap, and direct access to other PEs' memory.
 *
 * Allocation is collective: all PEs pass the same arguments, which is checked, and all get a block or all
 * get NULL. It ends with a barrier, and freeing begins with one. A size of 0 gives NULL with no barrier. */
#ifndef ISOSHMEM_MEMORY_H
#define ISOSHMEM_MEMORY_H

#include "constants.h"
#include "declare.h"

/* clang-format off */

/* A block aligned to 64 bytes. Every block suits atomics and signals. With SHMEM_MALLOC_ATOMICS_REMOTE, a
 * large one goes on huge pages at once. */
ISOSHMEM_ROUTINE(void*, shmem_malloc, (size_t size))
ISOSHMEM_ROUTINE(void*, shmem_malloc_with_hints, (size_t size, long hints))

/* A zeroed block of count elements of size bytes. */
ISOSHMEM_ROUTINE(void*, shmem_calloc, (size_t count, size_t size))

/* An aligned block. NULL unless alignment is a power of two up to 1 GiB. */
ISOSHMEM_ROUTINE(void*, shmem_align, (size_t alignment, size_t size))

/* Resizes a block, which may move, and keeps its contents. On failure the old block stays as it was. With
 * NULL for ptr it allocates, and with a size of 0 it frees. */
ISOSHMEM_ROUTINE(void*, shmem_realloc, (void* ptr, size_t size))

/* Frees a block. NULL is ignored. */
ISOSHMEM_ROUTINE(void, shmem_free, (void* ptr))

/* An address at which to load from and store to pe's copy of dest, or NULL if there is none. */
ISOSHMEM_ROUTINE(void*, shmem_ptr, (const void* dest, int pe))

/* 1 if addr is symmetric and pe has a copy of it, else 0. */
ISOSHMEM_ROUTINE(int, shmem_addr_accessible, (const void* addr, int pe))

/* clang-format on */

#endif
