/* Isoshmem's extensions to OpenSHMEM. */
#ifndef ISOSHMEM_SHMEMX_H
#define ISOSHMEM_SHMEMX_H

#include "shmem.h"

#include "shmem/bootstrap.h"
#include "shmem/call_site.h"
#include "shmem/clock.h"
#include "shmem/device.h"
#include "shmem/errors.h"
#include "shmem/generic_extensions.h"
#include "shmem/indexed.h"
#include "shmem/local.h"
#include "shmem/more_atomics.h"
#include "shmem/more_collectives.h"
#include "shmem/network.h"
#include "shmem/packets.h"
#include "shmem/races.h"
#include "shmem/registration.h"
#include "shmem/requests.h"
#include "shmem/routes.h"
#include "shmem/wait_hook.h"
#include "shmem/windows.h"

#endif
