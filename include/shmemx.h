/* Isoshmem's extensions to OpenSHMEM. */
#ifndef ISOSHMEM_SHMEMX_H
#define ISOSHMEM_SHMEMX_H

#include "shmem.h"

#include "shmem/routes.h"

#endif
