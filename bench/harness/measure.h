// Selects, calibrates, checks and reports measurements. It does not depend on OpenSHMEM, so the
// no-library floors are timed by the same code as the libraries.
//
// Process 0 prints one line per result, "NAME BYTES VALUE UNIT", or "NAME BYTES wrong" when the check
// fails. It prints "done PROCESSES" after the last one.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// The processes that run a measurement together. Both functions are collective.
typedef struct {
    int rank;
    int size;
    void (*barrier)(void);
    long (*max)(long value);
} Group;

// One pass of a measurement. It is the same on every process.
typedef struct {
    long count;   // operations to perform
    size_t bytes; // size of each
    long stamp;   // positive and new in every trial, so that stale data cannot pass a check
} Trial;

// Every process calls every hook, and a barrier separates one hook from the next.
typedef struct {
    const char* name;
    const char* summary;
    size_t bytes;     // the size, or the smallest of a sweep
    size_t max_bytes; // when not 0, sweep over the powers of two up to here

    void (*set_up)(void);         // optional: once, before the first trial
    void (*prepare)(Trial trial); // optional: before each trial
    void (*run)(Trial trial);     // timed on process 0
    bool (*check)(Trial trial);

    // A measurement of memory has these in place of `run`, and only one trial.
    long (*kibibytes)(Trial trial); // the largest value of any process is reported
    // So has one that times only part of its work. It gives the total for the trial.
    double (*nanoseconds)(Trial trial);
    // So has one that counts something, such as messages. The value of process 0 is reported.
    double (*tally)(Trial trial);
    long count;
} Measurement;

// Runs what the command line selects from `table`, which ends with an entry that has no name.
// Collective. Returns the exit status: 1 for a wrong result, 2 for a bad command line.
int measure_main(int argc, char** argv, const Group* group, const Measurement* table);

// Ends the process with the message "cannot WHAT" and errno's text.
_Noreturn void fail_to(const char* what);

static inline void require(bool ok, const char* what) {
    if (!ok) {
        fail_to(what);
    }
}

double now_ns(void);

// Private memory, aligned to a page and not yet touched.
void* allocate_pages(size_t bytes);
