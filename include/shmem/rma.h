/* Put and get: shmem_long_put, shmem_put64, shmem_putmem and their kin, each also as shmem_ctx_...
 *
 * The remote side is symmetric; the local side is any memory. A put returns when its source may be reused,
 * a get when its data has arrived. An _nbi form promises either only after quiet. A put's data is at its
 * target after quiet, and puts arrive in any order unless a fence is between them. pe is numbered as the
 * context does, and may be this PE. */
#ifndef ISOSHMEM_RMA_H
#define ISOSHMEM_RMA_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* p stores value in pe's copy of dest. g returns pe's copy of source. */
#define ISOSHMEM_SCALAR_RMA(F, T, N) \
    F(void, N##_p, _p, T, (T* dest, T value, int pe), (dest, value, pe)) \
    F(T, N##_g, _g, T, (const T* source, int pe), (source, pe))

/* put copies nelems elements to pe's dest, and get from pe's source. An element is of the type or the bits in
 * the name, or in a mem form a byte. The rows have elements of type E behind pointers to T. */
#define ISOSHMEM_CONTIGUOUS_ROW(F, stem, family, E, T) \
    F(void, stem, family, E, (T* dest, const T* source, size_t nelems, int pe), (dest, source, nelems, pe))
#define ISOSHMEM_CONTIGUOUS_ROWS(F, E, T, N, S) \
    ISOSHMEM_CONTIGUOUS_ROW(F, N##_put##S, _put, E, T) \
    ISOSHMEM_CONTIGUOUS_ROW(F, N##_get##S, _get, E, T) \
    ISOSHMEM_CONTIGUOUS_ROW(F, N##_put##S##_nbi, _put_nbi, E, T) \
    ISOSHMEM_CONTIGUOUS_ROW(F, N##_get##S##_nbi, _get_nbi, E, T)
#define ISOSHMEM_CONTIGUOUS_RMA(F, T, N) ISOSHMEM_CONTIGUOUS_ROWS(F, T, T, N, )
#define ISOSHMEM_SIZED_CONTIGUOUS_RMA(F, E, S) ISOSHMEM_CONTIGUOUS_ROWS(F, E, void, , S)

/* iput and iget copy nelems elements, and ibput and ibget nblocks blocks of bsize elements. These start dst
 * elements apart in dest, and sst apart in source. */
#define ISOSHMEM_STRIDED_ROW(F, stem, family, E, T) \
    F(void, stem, family, E, \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t nelems, int pe), \
      (dest, source, dst, sst, nelems, pe))
#define ISOSHMEM_BLOCK_STRIDED_ROW(F, stem, family, E, T) \
    F(void, stem, family, E, \
      (T* dest, const T* source, ptrdiff_t dst, ptrdiff_t sst, size_t bsize, size_t nblocks, int pe), \
      (dest, source, dst, sst, bsize, nblocks, pe))
#define ISOSHMEM_STRIDED_ROWS(F, E, T, N, S) \
    ISOSHMEM_STRIDED_ROW(F, N##_iput##S, _iput, E, T) \
    ISOSHMEM_STRIDED_ROW(F, N##_iget##S, _iget, E, T) \
    ISOSHMEM_BLOCK_STRIDED_ROW(F, N##_ibput##S, _ibput, E, T) \
    ISOSHMEM_BLOCK_STRIDED_ROW(F, N##_ibget##S, _ibget, E, T)
#define ISOSHMEM_STRIDED_RMA(F, T, N) ISOSHMEM_STRIDED_ROWS(F, T, T, N, )
#define ISOSHMEM_SIZED_STRIDED_RMA(F, E, S) ISOSHMEM_STRIDED_ROWS(F, E, void, , S)

#define ISOSHMEM_UNSTRIDED_RMA_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_SCALAR_RMA, F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_CONTIGUOUS_RMA, F) \
    ISOSHMEM_SIZES(ISOSHMEM_SIZED_CONTIGUOUS_RMA, F) \
    ISOSHMEM_SIZED_CONTIGUOUS_RMA(F, char, mem)

#define ISOSHMEM_RMA_TABLE(F) \
    ISOSHMEM_UNSTRIDED_RMA_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_STRIDED_RMA, F) \
    ISOSHMEM_SIZES(ISOSHMEM_SIZED_STRIDED_RMA, F)

ISOSHMEM_RMA_TABLE(ISOSHMEM_DECLARE_WITH_CTX)

/* clang-format on */

#endif
