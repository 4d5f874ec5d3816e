/* Isoshmem: the OpenSHMEM 1.6 interface, one header a chapter. Valid as C99 and C++11 or later. */
#ifndef ISOSHMEM_SHMEM_H
#define ISOSHMEM_SHMEM_H

#include "shmem/atomics.h"
#include "shmem/collectives.h"
#include "shmem/constants.h"
#include "shmem/contexts.h"
#include "shmem/deprecated.h"
#include "shmem/memory.h"
#include "shmem/rma.h"
#include "shmem/setup.h"
#include "shmem/signals.h"
#include "shmem/sync.h"
#include "shmem/teams.h"

#include "shmem/inline.h"

#ifdef __cplusplus
#include "shmem/generic/overloads.h"
#include "shmem/generic/volatile.h"
#elif defined(__STDC_VERSION__) && __STDC_VERSION__ >= 201112L
#include "shmem/generic/generics.h"
#endif

#endif
