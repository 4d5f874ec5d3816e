// PE 0 moves a patch of 512 by 512 doubles into the middle of the last PE's matrix of 1,024 by 1,024, and
// completes that. The file that includes this defines the two functions, and sets the variables.
#pragma once

#include "../harness/workload.h"

enum {
    PATCH = 512,
    MATRIX = 1024,
    CORNER = 256 * MATRIX + 256,
    PATCH_BYTES = sizeof(double) * PATCH * PATCH
};

static void put_patch(void);
static void accumulate_patch(void);

static bool sends;
static bool receives;
static double* patch;
static double* matrix;

static void prepare(Trial trial) {
    for (size_t i = 0; i < (size_t)PATCH * PATCH; ++i) {
        patch[i] = (double)(trial.stamp % 1000 + (long)i);
        matrix[CORNER + i / PATCH * MATRIX + i % PATCH] = 0;
    }
}

static bool holds(double factor) {
    bool is_right = true;
    for (size_t i = 0; receives && i < (size_t)PATCH * PATCH; ++i) {
        is_right = is_right && matrix[CORNER + i / PATCH * MATRIX + i % PATCH] == factor * patch[i];
    }
    return is_right;
}

static void run_put(Trial trial) {
    for (long i = sends ? trial.count : 0; i > 0; --i) {
        put_patch();
    }
}

static void run_accumulate(Trial trial) {
    for (long i = sends ? trial.count : 0; i > 0; --i) {
        accumulate_patch();
    }
}

static bool check_put(Trial trial) {
    (void)trial;
    return holds(1);
}

static bool check_accumulate(Trial trial) {
    return holds((double)trial.count);
}

static const Measurement measurements[] = {
    {"put_patch", "a put of the patch", PATCH_BYTES, .prepare = prepare, .run = run_put, .check = check_put},
    {"accumulate", "an accumulate of it", PATCH_BYTES, .prepare = prepare, .run = run_accumulate,
     .check = check_accumulate},
    {0},
};
