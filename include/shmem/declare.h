/* How routines are declared.
 *
 * Routines that exist for many types are rows of a table. A table is a macro that calls its argument F once
 * for each routine:
 *
 *     F(result, stem, family, element, (parameters), (arguments))
 *
 * The routine is shmem<stem>, and its type-generic name is shmem<family>. `element` is the type that its
 * counts refer to. The declarations, the pshmem_ twins, the inline forms, the C++ overloads and the
 * library's own definitions all come from these rows. Pieces of names begin with an underscore, so that a
 * program's macro called `size` or `g` cannot disturb them. */
#ifndef ISOSHMEM_DECLARE_H
#define ISOSHMEM_DECLARE_H

#ifdef __cplusplus
#define ISOSHMEM_EXPORT extern "C" __attribute__((__visibility__("default")))
#else
#define ISOSHMEM_EXPORT extern __attribute__((__visibility__("default")))
#endif

/* Define SHMEM_DEPRECATION_WARNINGS to be warned about each use of a deprecated routine. */
#ifdef SHMEM_DEPRECATION_WARNINGS
#define ISOSHMEM_DEPRECATED __attribute__((__deprecated__))
#else
#define ISOSHMEM_DEPRECATED
#endif

#define ISOSHMEM_UNPACK(...) __VA_ARGS__

/* Declares a routine and its profiling twin. */
#define ISOSHMEM_ROUTINE(result, name, parameters)                                                           \
    ISOSHMEM_EXPORT result name parameters;                                                                  \
    ISOSHMEM_EXPORT result p##name parameters;

#define ISOSHMEM_OLD_ROUTINE(result, name, parameters)                                                       \
    ISOSHMEM_ROUTINE(ISOSHMEM_DEPRECATED result, name, parameters)

#define ISOSHMEM_DECLARE(result, stem, family, element, parameters, arguments)                               \
    ISOSHMEM_ROUTINE(result, shmem##stem, parameters)

#define ISOSHMEM_DECLARE_OLD(result, stem, family, element, parameters, arguments)                           \
    ISOSHMEM_OLD_ROUTINE(result, shmem##stem, parameters)

/* Declares a row twice: as it stands, and as shmem_ctx<stem> with a context first. */
#define ISOSHMEM_DECLARE_WITH_CTX(result, stem, family, element, parameters, arguments)                      \
    ISOSHMEM_ROUTINE(result, shmem##stem, parameters)                                                        \
    ISOSHMEM_ROUTINE(result, shmem_ctx##stem, (shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters))

/* The same two for a table of extensions, whose names have an x and no twin. */
#define ISOSHMEM_DECLARE_EXTENSION(result, stem, family, element, parameters, arguments)                     \
    ISOSHMEM_EXPORT result shmemx##stem parameters;

#define ISOSHMEM_DECLARE_EXTENSION_WITH_CTX(result, stem, family, element, parameters, arguments)            \
    ISOSHMEM_EXPORT result shmemx##stem parameters;                                                          \
    ISOSHMEM_EXPORT result shmemx_ctx##stem(shmem_ctx_t ctx, ISOSHMEM_UNPACK parameters);

#endif
