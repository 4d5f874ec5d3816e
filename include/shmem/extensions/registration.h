/* Extension: registering private buffers with the NIC, and what the library knows of its memory. */
#ifndef ISOSHMEM_REGISTRATION_H
#define ISOSHMEM_REGISTRATION_H

#include "../constants.h"
#include "errors.h"

/* Registers writable memory for use as the local side of puts and gets, which changes only their speed. It
 * must stay mapped until it is deregistered. Not collective. Returns 0 or a SHMEMX_ERR_ code. */
ISOSHMEM_EXPORT int shmemx_register(void* base, size_t size);

/* Waits until this PE's operations have finished with their buffers, and ends the registration that starts at
 * base, which must exist. After finalize it does nothing. */
ISOSHMEM_EXPORT void shmemx_deregister(void* base);

/* Numbers of registrations. */
typedef struct {
    size_t made;   /* by the library since init: segments, packets, windows and buffers */
    size_t cached; /* the regions that are in UCX's caches now */
} shmemx_registrations_t;

/* Counts this PE's registrations. There are none in a job of one node. */
ISOSHMEM_EXPORT void shmemx_registrations(shmemx_registrations_t* counts);

/* Sizes in bytes. */
typedef struct {
    size_t size;         /* of the whole heap */
    size_t in_use;       /* each block counts as a multiple of 64 bytes */
    size_t largest_free; /* the largest block that could be allocated now */
} shmemx_heap_usage_t;

/* The state of the symmetric heap. Not collective. */
ISOSHMEM_EXPORT void shmemx_heap_usage(shmemx_heap_usage_t* usage);

#endif
