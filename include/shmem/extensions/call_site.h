/* Extension: the program's own line, for messages. */
#ifndef ISOSHMEM_CALL_SITE_H
#define ISOSHMEM_CALL_SITE_H

#include "../declare.h"
#include "../types.h"

/* Writes where this call comes from, outside Isoshmem's headers, such as "main (ring.c:12)". Without debug
 * information the place is an offset in the binary. The text is cut to fit `size` bytes with its final zero.
 */
ISOSHMEM_EXPORT void shmemx_call_site(char* text, size_t size);

#endif
