/* Extension: the results of the shmemx_ routines that can fail. 0 is success. */
#ifndef ISOSHMEM_ERRORS_H
#define ISOSHMEM_ERRORS_H

#include "../declare.h"

enum {
    SHMEMX_RETRY = 1,             /* no failure: there is no packet now, so ask again */
    SHMEMX_ERR_TEAM = -1,         /* the team is SHMEM_TEAM_INVALID */
    SHMEMX_ERR_UNMAPPED = -2,     /* part of the range is not mapped */
    SHMEMX_ERR_READ_ONLY = -3,    /* part of the range cannot be written */
    SHMEMX_ERR_OVERLAP = -4,      /* the range overlaps symmetric memory or a window */
    SHMEMX_ERR_LIMIT = -5,        /* too many windows are open, or the range is over 16 TiB */
    SHMEMX_ERR_REGISTRATION = -6, /* the NIC does not accept the range */
    SHMEMX_ERR_DEVICE = -7        /* the range is device memory */
};

/* What a result means, as a static string. */
ISOSHMEM_EXPORT const char* shmemx_error_string(int result);

#endif
