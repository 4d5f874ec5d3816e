/* Extension: registered buffers that the program fills and sends with no copy. All of it is thread-safe. */
#ifndef ISOSHMEM_PACKETS_H
#define ISOSHMEM_PACKETS_H

#include "../constants.h"
#include "../types.h"
#include "errors.h"

/* The bytes in a packet, which SHMEM_PACKET_SIZE sets. */
ISOSHMEM_EXPORT size_t shmemx_packet_size(void);

/* Gives 0 and a packet, aligned to 64 bytes, or SHMEMX_RETRY and NULL if all are borrowed or on their way.
 * It never waits, and the pool never grows. */
ISOSHMEM_EXPORT int shmemx_packet_borrow(void** packet);

/* Gives a packet back unsent. */
ISOSHMEM_EXPORT void shmemx_packet_return(void* packet);

/* As shmem_ctx_putmem_nbi and shmem_ctx_putmem_signal_nbi, from the start of a packet and for at most its
 * size. The packet is no longer the program's: it goes back to the pool once it has left. */
ISOSHMEM_EXPORT void shmemx_packet_put(shmem_ctx_t ctx, void* dest, void* packet, size_t size, int pe);
ISOSHMEM_EXPORT void shmemx_packet_put_signal(shmem_ctx_t ctx, void* dest, void* packet, size_t size,
                                              uint64_t* sig_addr, uint64_t signal, int sig_op, int pe);

#endif
