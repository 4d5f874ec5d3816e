/* Extension, experimental: symmetric memory on NVIDIA GPUs.
 *
 * Puts, gets, broadcasts, collects and alltoalls take it like any other. The local side of a put or get may
 * also be any cudaMalloc buffer. The library waits for none of the program's kernels and streams: finish
 * those that use a buffer before passing it. */
#ifndef ISOSHMEM_DEVICE_H
#define ISOSHMEM_DEVICE_H

#include "../constants.h"
#include "../declare.h"

/* The GPUs that this process sees; 0 if there is no CUDA driver. It starts CUDA, and needs no shmem_init. */
ISOSHMEM_EXPORT int shmemx_device_count(void);

/* Collective, as shmem_malloc. The block is aligned to 256 bytes and not cleared, and the CPU must not touch
 * it. It lies on the GPU that was current when this PE first used one, or else on the nearest, which then
 * becomes current. If any PE has no GPU or no room, all get NULL. */
ISOSHMEM_EXPORT void* shmemx_malloc_device(size_t size);

/* Collective, as shmem_free. No kernel may still be using the block. NULL is ignored. */
ISOSHMEM_EXPORT void shmemx_free_device(void* ptr);

#endif
