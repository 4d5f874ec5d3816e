// Whole kernels in plain OpenSHMEM 1.4. A trial's size is that of each PE's main array.
#pragma once

#include "../harness/job.h"
#include "../harness/workload.h"

enum { SMALLEST_KERNEL = 64 << 10, LARGEST_KERNEL = 4 << 20 };

// Symmetric, and shared by all kernels. Each has room for 4 arrays of the largest size.
extern long* symmetric_space;
extern long* private_space;

// Collective. Replaces each value by its sum over all PEs.
void sum_over_pes(double* values, int count);

extern const Measurement gups_kernel;
extern const Measurement stencil_kernel;
extern const Measurement gradient_kernel;
extern const Measurement sort_kernel;
