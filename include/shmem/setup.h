/* Starting, ending and asking about the job. */
#ifndef ISOSHMEM_SETUP_H
#define ISOSHMEM_SETUP_H

#include "constants.h"
#include "declare.h"

/* clang-format off */

/* Collective. Returns when every PE can be reached. Calls nest, and may follow the last finalize. */
ISOSHMEM_ROUTINE(void, shmem_init, (void))

/* As shmem_init, which asks for SHMEM_THREAD_SERIALIZED. Grants the level requested by the outermost call,
 * sets *provided to it, and returns 0. */
ISOSHMEM_ROUTINE(int, shmem_init_thread, (int requested, int* provided))

/* Collective. The outermost call completes all traffic and frees teams, contexts and the heap; an inner one
 * is a barrier. */
ISOSHMEM_ROUTINE(void, shmem_finalize, (void))

/* Ends every PE, with its output flushed, and gives the job this status. Not collective. */
ISOSHMEM_ROUTINE(__attribute__((__noreturn__)) void, shmem_global_exit, (int status))

/* Sets *initialized to whether the library is initialised. Callable at any time, from any thread. */
ISOSHMEM_ROUTINE(void, shmem_query_initialized, (int* initialized))

/* Sets *provided to the thread level in force. */
ISOSHMEM_ROUTINE(void, shmem_query_thread, (int* provided))

/* This PE's number, from 0, and the number of PEs. */
ISOSHMEM_ROUTINE(int, shmem_my_pe, (void))
ISOSHMEM_ROUTINE(int, shmem_n_pes, (void))

/* 1 if pe is a PE of this job, else 0. */
ISOSHMEM_ROUTINE(int, shmem_pe_accessible, (int pe))

/* The version of the specification, and SHMEM_VENDOR_STRING in a buffer of SHMEM_MAX_NAME_LEN bytes. Callable
 * at any time. */
ISOSHMEM_ROUTINE(void, shmem_info_get_version, (int* major, int* minor))
ISOSHMEM_ROUTINE(void, shmem_info_get_name, (char* name))

/* Pauses the profiler at a level of 0 or less, and resumes it at any other. A tool may give it more meaning. */
ISOSHMEM_ROUTINE(void, shmem_pcontrol, (int level, ...))

/* clang-format on */

#endif
