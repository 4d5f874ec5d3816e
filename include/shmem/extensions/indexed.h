/* Extension: many elements at scattered places, in one call. Each routine also has a form with a context.
 *
 * Element i of the private array goes with element indices[i] of the symmetric array on PE pes[i]. Every PE
 * and index is checked before anything is touched. Elements for other nodes share messages, and those within
 * the node are prefetched. The arrays may be used again on return. A get has its results then; quiet
 * completes the others. If two elements of a put have one place, either may stay. */
#ifndef ISOSHMEM_INDEXED_H
#define ISOSHMEM_INDEXED_H

#include "../constants.h"
#include "../declare.h"
#include "../types.h"

/* clang-format off */

#define ISOSHMEM_INDEXED_ROW(F, T, N, family) \
    F(void, N##family, family, T, (T* dest, const T* source, const int* pes, const size_t* indices, size_t nelems), \
      (dest, source, pes, indices, nelems))

/* In shmemx_long_get_indexed, source is the symmetric array. In shmemx_long_put_indexed, dest is. */
#define ISOSHMEM_INDEXED_RMA(F, T, N) ISOSHMEM_INDEXED_ROW(F, T, N, _get_indexed) ISOSHMEM_INDEXED_ROW(F, T, N, _put_indexed)

/* shmemx_long_atomic_add_indexed adds each element atomically. It takes every type of an atomic. */
#define ISOSHMEM_INDEXED_AMO(F, T, N) ISOSHMEM_INDEXED_ROW(F, T, N, _atomic_add_indexed)

/* shmemx_getmem_indexed and shmemx_putmem_indexed take elements of `size` bytes, at offsets that are in bytes. */
#define ISOSHMEM_INDEXED_MEM_ROW(F, stem) \
    F(void, stem, stem, char, \
      (void* dest, const void* source, size_t size, const int* pes, const size_t* offsets, size_t nelems), \
      (dest, source, size, pes, offsets, nelems))

#define ISOSHMEM_INDEXED_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_INDEXED_RMA, F) \
    ISOSHMEM_EXTENDED_AMO_TYPES(ISOSHMEM_INDEXED_AMO, F) \
    ISOSHMEM_INDEXED_MEM_ROW(F, _getmem_indexed) \
    ISOSHMEM_INDEXED_MEM_ROW(F, _putmem_indexed)

ISOSHMEM_INDEXED_TABLE(ISOSHMEM_DECLARE_EXTENSION_WITH_CTX)

/* clang-format on */

#endif
