/* What inlined operations know about the job. Programs are compiled against this layout, so any change to it
 * needs a new version in the name. The library fills the table; while it is empty, every call is a call. */
#ifndef ISOSHMEM_INLINE_TABLE_H
#define ISOSHMEM_INLINE_TABLE_H

#include "constants.h"
#include "declare.h"

#define ISOSHMEM_INLINE_SEGMENTS 3 /* the heap, static data, the local area */
#define ISOSHMEM_INLINE_PEERS 1024
#define ISOSHMEM_INLINE_CONTEXTS 512
#define ISOSHMEM_INLINE_BYTES 64 /* the longest inlined transfer */

/* Sizes are kept as pointers because the compiler knows that storing a number cannot change a pointer, and
 * so need not reload the table after each put. */
typedef const char* isoshmem_span_t;

struct isoshmem_inline_table {
    /* An operation is inlined if its offset from base is below the limit. Limits stop
     * ISOSHMEM_INLINE_BYTES short of the segment's end, so one comparison covers the whole access. */
    struct {
        const char* base;
        isoshmem_span_t limit[2]; /* for data, and for atomics */
    } segments[ISOSHMEM_INLINE_SEGMENTS];

    /* Nonzero while all that can be incomplete is loads and stores, so that fence and quiet only order those.
     */
    isoshmem_span_t all_direct;

    /* Entry pe % ISOSHMEM_INLINE_PEERS holds that PE's segments as mapped here, if its tag is pe. The tag
     * doubles as the range check, and no load depends on another. */
    struct {
        isoshmem_span_t tag;
        char* mapped[ISOSHMEM_INLINE_SEGMENTS];
    } peers[ISOSHMEM_INLINE_PEERS];

    /* Entry ctx % ISOSHMEM_INLINE_CONTEXTS equals ctx if that is alive and numbers PEs as the world does. */
    shmem_ctx_t contexts[ISOSHMEM_INLINE_CONTEXTS];
};

ISOSHMEM_EXPORT struct isoshmem_inline_table isoshmem_inline_v1;

#endif
