/* Extension: windows, which make memory that the program already owns symmetric among a team. */
#ifndef ISOSHMEM_WINDOWS_H
#define ISOSHMEM_WINDOWS_H

#include "../constants.h"
#include "errors.h"

/* This PE's handle of an open window, and the handle of none. */
typedef struct isoshmem_window* shmemx_window_t;

#define SHMEMX_WINDOW_INVALID ISOSHMEM_HANDLE(shmemx_window_t, 0)

/* Collective. Until the window is destroyed, base + i stands for byte i of each member's range, in every
 * routine that takes a symmetric address. Address, alignment and size may differ between members, and size
 * may be 0. The memory stays where it is, and must stay mapped and writable. A PE can name the bytes
 * past its own size only while no other symmetric memory lies at those addresses, so reserve them.
 *
 * Returns 0, or on every member the same SHMEMX_ERR_ code and SHMEMX_WINDOW_INVALID. */
ISOSHMEM_EXPORT int shmemx_window_create(shmem_team_t team, void* base, size_t size, shmemx_window_t* window);

/* Collective among the same PEs, even if their team is gone. Completes all their operations first, so the
 * memory may be freed afterwards. SHMEMX_WINDOW_INVALID is ignored, as is any window after finalize. */
ISOSHMEM_EXPORT void shmemx_window_destroy(shmemx_window_t window);

#endif
