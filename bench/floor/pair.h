// Two processes, pinned to two cores, as a Group. The parent is the origin and the child the target.
#pragma once

#include "../harness/measure.h"

// Maps a memfd, the kind of memory that a symmetric heap is. Call it before fork_pair.
void* allocate_shared(size_t bytes);

// Returns in both processes: true in the origin. If either dies, so does the other.
bool fork_pair(void);

// measure_main for both processes. The origin returns once the target has exited.
int pair_main(int argc, char** argv, const Measurement* table);
