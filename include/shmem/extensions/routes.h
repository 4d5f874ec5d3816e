/* Extension: which way operations travel. */
#ifndef ISOSHMEM_ROUTES_H
#define ISOSHMEM_ROUTES_H

#include "../constants.h"
#include "../declare.h"
#include "../types.h"

/* How this PE reaches memory of a PE. It decides the speed of an operation, and never the result. */
typedef enum {
    SHMEMX_ROUTE_NONE,   /* the address is not symmetric, or there is no such PE */
    SHMEMX_ROUTE_DIRECT, /* loads and stores */
    SHMEMX_ROUTE_RMA,    /* UCX's one-sided operations */
    SHMEMX_ROUTE_AM,     /* our own requests, which the target executes */
    SHMEMX_ROUTE_CMA     /* cross-memory attach: the kernel copies between two PEs of a node */
} shmemx_route_t;

/* The route of a put or get, and of an atomic, to pe's copy of addr. pe is numbered in the world. */
ISOSHMEM_EXPORT shmemx_route_t shmemx_data_route(const void* addr, int pe);
ISOSHMEM_EXPORT shmemx_route_t shmemx_atomic_route(const void* addr, int pe);

/* What shmemx_ctx_counter can count. */
typedef enum {
    SHMEMX_COUNTER_AM_OPERATIONS,  /* operations issued on the am route */
    SHMEMX_COUNTER_AM_MESSAGES,    /* the messages that have carried them */
    SHMEMX_COUNTER_RMA_OPERATIONS, /* operations handed to UCX on the rma route */
    SHMEMX_COUNTER_INLINE_PUTS,    /* contiguous puts to other nodes, by their protocol */
    SHMEMX_COUNTER_PACKET_PUTS,
    SHMEMX_COUNTER_ZERO_COPY_PUTS
} shmemx_counter_t;

/* A count of the context's traffic over the network since it was created. */
ISOSHMEM_EXPORT uint64_t shmemx_ctx_counter(shmem_ctx_t ctx, shmemx_counter_t counter);

#endif
