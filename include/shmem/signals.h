/* Signals: symmetric uint64_t flags that can travel with a put. */
#ifndef ISOSHMEM_SIGNALS_H
#define ISOSHMEM_SIGNALS_H

#include "constants.h"
#include "declare.h"
#include "types.h"

/* clang-format off */

/* A put, then sig_op with the value signal on pe's copy of sig_addr. Whoever sees the signal sees this
 * payload; earlier puts need a fence. It returns when source may be reused, which an _nbi form promises only
 * after quiet. */
#define ISOSHMEM_PUT_SIGNAL_ROW(F, stem, family, E, T) \
    F(void, stem, family, E, \
      (T* dest, const T* source, size_t nelems, uint64_t* sig_addr, uint64_t signal, int sig_op, int pe), \
      (dest, source, nelems, sig_addr, signal, sig_op, pe))
#define ISOSHMEM_PUT_SIGNAL_ROWS(F, E, T, N, S) \
    ISOSHMEM_PUT_SIGNAL_ROW(F, N##_put##S##_signal, _put_signal, E, T) \
    ISOSHMEM_PUT_SIGNAL_ROW(F, N##_put##S##_signal_nbi, _put_signal_nbi, E, T)
#define ISOSHMEM_PUT_SIGNAL(F, T, N) ISOSHMEM_PUT_SIGNAL_ROWS(F, T, T, N, )
#define ISOSHMEM_SIZED_PUT_SIGNAL(F, E, S) ISOSHMEM_PUT_SIGNAL_ROWS(F, E, void, , S)

/* A signal with no payload: stores signal in pe's copy of sig_addr, or adds it, atomically. */
#define ISOSHMEM_BARE_SIGNALS(F) \
    F(void, _signal_set, _signal_set, uint64_t, \
      (uint64_t* sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe)) \
    F(void, _signal_add, _signal_add, uint64_t, \
      (uint64_t* sig_addr, uint64_t signal, int pe), (sig_addr, signal, pe))

#define ISOSHMEM_SIGNAL_TABLE(F) \
    ISOSHMEM_RMA_TYPES(ISOSHMEM_PUT_SIGNAL, F) \
    ISOSHMEM_SIZES(ISOSHMEM_SIZED_PUT_SIGNAL, F) \
    ISOSHMEM_SIZED_PUT_SIGNAL(F, char, mem) \
    ISOSHMEM_BARE_SIGNALS(F)

ISOSHMEM_SIGNAL_TABLE(ISOSHMEM_DECLARE_WITH_CTX)

/* Reads this PE's signal atomically. */
ISOSHMEM_ROUTINE(uint64_t, shmem_signal_fetch, (const uint64_t* sig_addr))

/* Waits until this PE's signal satisfies the comparison, and returns the value that did. */
ISOSHMEM_ROUTINE(uint64_t, shmem_signal_wait_until, (uint64_t* sig_addr, int cmp, uint64_t cmp_value))

/* clang-format on */

#endif
