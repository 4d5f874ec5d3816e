// The command line that all benchmark programs share.
#pragma once

#include "measure.h"

enum { MAX_SELECTIONS = 256 };

typedef struct {
    const Measurement* measurement;
    size_t bytes; // one size of a sweep, or 0 for the measurement's own
} Selection;

typedef struct {
    double milliseconds; // wanted duration of each timed trial
    bool quick;
    size_t selected;
    Selection selections[MAX_SELECTIONS];
} Options;

typedef enum { REQUEST_RUN, REQUEST_HELP, REQUEST_INVALID } Request;

// Prints help and errors only if `speak`, so that a job prints them once.
Request parse_options(int argc, char** argv, const Measurement* table, bool speak, Options* options);
