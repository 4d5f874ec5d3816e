/* Extension: what the network between the nodes consists of. */
#ifndef ISOSHMEM_NETWORK_H
#define ISOSHMEM_NETWORK_H

#include "../declare.h"

/* Each field is text for people to read. A list that does not fit is cut short. */
typedef struct {
    char ucx_version[32];    /* empty in a job that does not use UCX */
    char rdma_devices[256];  /* those of this PE's machine, whether or not the job uses them */
    char link[256];          /* the network's transports and devices towards the PE; empty on this node */
    char atomic_policy[160]; /* "cpu" or "nic", and why */
    int link_does_rdma;      /* 1 if one of those transports does RDMA, and otherwise 0 */
} shmemx_network_info_t;

/* Describes the way to pe, which is numbered in the world. It connects to that PE if need be. */
ISOSHMEM_EXPORT void shmemx_network_info(int pe, shmemx_network_info_t* info);

/* "sockets", "ucx", "ofi" or "none", and why, for people to read. The text lasts until finalize. */
ISOSHMEM_EXPORT const char* shmemx_network(void);

#endif
