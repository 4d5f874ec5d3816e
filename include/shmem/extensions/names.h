/* Extension: names for memory, which race reports and profiles use. The C++ containers name theirs. */
#ifndef ISOSHMEM_NAMES_H
#define ISOSHMEM_NAMES_H

#include "../declare.h"

#include <stddef.h>

/* The handle of a name. */
typedef struct shmemx_name_object* shmemx_name_t;

/* Writes what the program calls an element, such as "element 7", in at most `size` bytes with the final zero.
 * `position` counts the elements of its range, and `element` is a copy. It must make no call of the library.
 */
typedef void (*shmemx_describe_t)(void* state, int pe, size_t position, const void* element, char* text,
                                  size_t size);

/* A name such as "matrix from main (solve.c:12)", of `kind` and the place of this call outside Isoshmem's
 * headers. It is not collective. */
ISOSHMEM_EXPORT shmemx_name_t shmemx_name_create(const char* kind);

/* Its memory has no name afterwards. This and the next work after shmem_finalize too. */
ISOSHMEM_EXPORT void shmemx_name_destroy(shmemx_name_t name);

/* Writes the name in at most `size` bytes with the final zero. */
ISOSHMEM_EXPORT void shmemx_name_text(shmemx_name_t name, char* text, size_t size);

/* From now on this PE's diagnostics call `count` elements of symmetric memory on `pe` by that name, in place
 * of any earlier one. `describe` may be NULL. Returns 0 if the job has no diagnostic that uses names. */
ISOSHMEM_EXPORT int shmemx_name_memory(shmemx_name_t name, const void* addr, size_t count,
                                       size_t element_size, int pe, shmemx_describe_t describe, void* state);

#endif
