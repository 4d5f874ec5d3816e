/* Extension: for a library with messages of its own, whose senders wait until the receiver takes them. */
#ifndef ISOSHMEM_WAIT_HOOK_H
#define ISOSHMEM_WAIT_HOOK_H

#include "../declare.h"

/* From now on this thread calls `hook` after each test that fails, and about every millisecond while it waits
 * long for other PEs in a collective, a lock or a wait routine. The hook gives nonzero if it has done
 * something. It may use signals, fence and queries, and must not wait for another PE. A thread has one hook,
 * which the aggregators of the C++ interface use. NULL removes it. It may be called before init too. */
ISOSHMEM_EXPORT void shmemx_set_wait_hook(int (*hook)(void));

#endif
