/* Isoshmem's extensions to OpenSHMEM. */
#ifndef ISOSHMEM_SHMEMX_H
#define ISOSHMEM_SHMEMX_H

#include "shmem.h"

#include "shmem/extensions/bootstrap.h"
#include "shmem/extensions/call_site.h"
#include "shmem/extensions/clock.h"
#include "shmem/extensions/device.h"
#include "shmem/extensions/errors.h"
#include "shmem/extensions/generic_extensions.h"
#include "shmem/extensions/indexed.h"
#include "shmem/extensions/local.h"
#include "shmem/extensions/more_atomics.h"
#include "shmem/extensions/more_collectives.h"
#include "shmem/extensions/names.h"
#include "shmem/extensions/network.h"
#include "shmem/extensions/packets.h"
#include "shmem/extensions/patches.h"
#include "shmem/extensions/races.h"
#include "shmem/extensions/registration.h"
#include "shmem/extensions/requests.h"
#include "shmem/extensions/routes.h"
#include "shmem/extensions/wait_hook.h"
#include "shmem/extensions/windows.h"

#endif
