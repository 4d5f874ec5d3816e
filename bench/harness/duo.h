// Two threads on cores of their own, which outlive the trials so that starting them is not timed.
// Start the job with --bind-to none, so that a PE can use two cores.
#pragma once

// Thread 0 is the caller.
typedef void (*Work)(int thread, long count);

void start_duo(void);

// Divides `count` between the threads, and returns when both are done.
void run_duo(Work work, long count);

void stop_duo(void);
