/* The constants and handle types of OpenSHMEM. */
#ifndef ISOSHMEM_CONSTANTS_H
#define ISOSHMEM_CONSTANTS_H

#include <stddef.h>

#define SHMEM_MAJOR_VERSION 1
#define SHMEM_MINOR_VERSION 6
#define SHMEM_MAX_NAME_LEN 256
#define SHMEM_VENDOR_STRING "Isoshmem"

#define SHMEM_THREAD_SINGLE 0
#define SHMEM_THREAD_FUNNELED 1
#define SHMEM_THREAD_SERIALIZED 2
#define SHMEM_THREAD_MULTIPLE 3

#define SHMEM_CMP_EQ 1
#define SHMEM_CMP_NE 2
#define SHMEM_CMP_GT 3
#define SHMEM_CMP_GE 4
#define SHMEM_CMP_LT 5
#define SHMEM_CMP_LE 6

#define SHMEM_SIGNAL_SET 1
#define SHMEM_SIGNAL_ADD 2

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

#define SHMEM_TEAM_INVALID ISOSHMEM_HANDLE(shmem_team_t, 0)
#define SHMEM_TEAM_WORLD ISOSHMEM_HANDLE(shmem_team_t, 1)
#define SHMEM_TEAM_SHARED ISOSHMEM_HANDLE(shmem_team_t, 2)

#define SHMEM_TEAM_NUM_CONTEXTS 1L

typedef struct {
    int num_contexts;
} shmem_team_config_t;

#define SHMEM_CTX_INVALID ISOSHMEM_HANDLE(shmem_ctx_t, 0)
#define SHMEM_CTX_DEFAULT ISOSHMEM_HANDLE(shmem_ctx_t, 1)

#define SHMEM_CTX_SERIALIZED 1L
#define SHMEM_CTX_PRIVATE 2L
#define SHMEM_CTX_NOSTORE 4L

#define SHMEM_CTX_SESSION_BATCH 1L
#define SHMEM_CTX_SESSION_TOTAL_OPS 1L

typedef struct {
    size_t total_ops;
} shmem_ctx_session_config_t;

#endif
