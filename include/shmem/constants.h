/* The constants and handle types of OpenSHMEM. */
#ifndef ISOSHMEM_CONSTANTS_H
#define ISOSHMEM_CONSTANTS_H

#include <stddef.h>

/* The version of the specification, the size of the buffer for shmem_info_get_name, and that name. */
#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Isoshmem"

/* Thread levels, in rising order: the program has one thread; only the thread that called init calls the
 * library; any thread does, one at a time; any do, at once. */
#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

/* Comparisons for wait and test, with the variable on the left: ==, !=, >, >=, < and <=. */
#define SHMEM_CMP_EQ 1
#define SHMEM_CMP_NE 2
#define SHMEM_CMP_GT 3
#define SHMEM_CMP_GE 4
#define SHMEM_CMP_LT 5
#define SHMEM_CMP_LE 6

/* What a put with a signal does to its flag, atomically: store the value, or add it. */
#define SHMEM_SIGNAL_SET 1
#define SHMEM_SIGNAL_ADD 2

/* Hints for shmem_malloc_with_hints: the block is only for atomics, or for signals. */
#define SHMEM_MALLOC_ATOMICS_REMOTE 1L
#define SHMEM_MALLOC_SIGNAL_REMOTE 2L

/* Handles are numbers in the clothes of pointers. One that was destroyed is recognised as such. */
typedef struct isoshmem_team* shmem_team_t;
typedef struct isoshmem_ctx* shmem_ctx_t;

#ifdef __cplusplus
#define ISOSHMEM_HANDLE(type, number) (reinterpret_cast<type>(number))
#else
#define ISOSHMEM_HANDLE(type, number) ((type)(number))
#endif

/* No team; all PEs; and the PEs of this node, whose heaps shmem_ptr reaches. */
#define SHMEM_TEAM_INVALID ISOSHMEM_HANDLE(shmem_team_t, 0)
#define SHMEM_TEAM_WORLD ISOSHMEM_HANDLE(shmem_team_t, 1)
#define SHMEM_TEAM_SHARED ISOSHMEM_HANDLE(shmem_team_t, 2)

/* The bit of a config_mask that selects num_contexts. Fields that are not selected count as 0. */
#define SHMEM_TEAM_NUM_CONTEXTS 1L

/* What a new team should be able to do. */
typedef struct {
    int num_contexts; /* is kept for shmem_team_get_config, and limits nothing */
} shmem_team_config_t;

/* No context; and that of the routines that take none, which numbers PEs as the world does. */
#define SHMEM_CTX_INVALID ISOSHMEM_HANDLE(shmem_ctx_t, 0)
#define SHMEM_CTX_DEFAULT ISOSHMEM_HANDLE(shmem_ctx_t, 1)

/* Promises about a new context, to be combined with |: one thread at a time uses it; only its creator does;
 * its fence and quiet need not cover plain stores. They change nothing but what the checker accepts. */
#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

/* The option of a session, and the bit of its config_mask that selects total_ops. */
#define SHMEM_CTX_SESSION_BATCH 1L
#define SHMEM_CTX_SESSION_TOTAL_OPS 1L

/* What a session expects. */
typedef struct {
    size_t total_ops; /* a hint, which is not needed */
} shmem_ctx_session_config_t;

#endif
