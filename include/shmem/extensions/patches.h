/* Extension: blocks of a matrix, as Global Arrays moves them. Each routine also has a form with a context.
 * Strides and sizes are as in shmem_long_ibput. */
#ifndef ISOSHMEM_PATCHES_H
#define ISOSHMEM_PATCHES_H

#include "../constants.h"
#include "../declare.h"
#include "../types.h"

/* clang-format off */

/* shmemx_double_accumulate adds scale times each element of source to that of dest on pe, and
 * shmemx_double_ibaccumulate does so for blocks. They take every type of an atomic, in host memory. The source
 * may be used again on return, and quiet completes them.
 *
 * The addition to each element is atomic against other accumulates, and against nothing else. Integers wrap
 * around. A real is rounded after the product and after the sum, on every route. */
#define ISOSHMEM_ACCUMULATES(F, T, N) \
    F(void, N##_accumulate, _accumulate, T, (T* dest, const T* source, T scale, size_t nelems, int pe), \
      (dest, source, scale, nelems, pe)) \
    F(void, N##_ibaccumulate, _ibaccumulate, T, \
      (T* dest, const T* source, T scale, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe), \
      (dest, source, scale, dst, sst, bsize, nblocks, pe))

/* shmemx_ibputmem_nbi and shmemx_ibgetmem_nbi move blocks of bytes. Their local buffers are in use until quiet. */
#define ISOSHMEM_BLOCKS_NBI_ROW(F, stem) \
    F(void, stem, stem, char, \
      (void* dest, const void* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe), \
      (dest, source, dst, sst, bsize, nblocks, pe))

#define ISOSHMEM_PATCHES_TABLE(F) \
    ISOSHMEM_EXTENDED_AMO_TYPES(ISOSHMEM_ACCUMULATES, F) \
    ISOSHMEM_BLOCKS_NBI_ROW(F, _ibputmem_nbi) \
    ISOSHMEM_BLOCKS_NBI_ROW(F, _ibgetmem_nbi)

ISOSHMEM_PATCHES_TABLE(ISOSHMEM_DECLARE_EXTENSION_WITH_CTX)

/* clang-format on */

#endif
