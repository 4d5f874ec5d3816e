#include "measure.h"

#include "options.h"
#include "workload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

// --quick divides the fixed count of a measurement that has one by this, and ends sweeps at this size.
enum { QUICK_DIVISOR = 1000, QUICK_MAX_BYTES = 1 << 20 };

typedef struct {
    double value;
    bool correct;
} Result;

void fail_to(const char* what) {
    fprintf(stderr, "%s: cannot %s: %s\n", program_invocation_short_name, what, strerror(errno));
    exit(EXIT_FAILURE);
}

void* allocate_pages(size_t bytes) {
    void* pages = aligned_alloc(PAGE_BYTES, (bytes + PAGE_BYTES - 1) / PAGE_BYTES * PAGE_BYTES);
    require(pages != NULL, "allocate private memory");
    return pages;
}

double now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

// The value is the trial's duration on this process, or what the measurement reported.
static Result run_trial(const Group* group, const Measurement* measurement, long count, size_t bytes) {
    static long trials;
    const Trial trial = {.count = count, .bytes = bytes, .stamp = ++trials};
    if (measurement->prepare) {
        measurement->prepare(trial);
    }
    group->barrier();

    Result result = {0};
    if (measurement->kibibytes) {
        result.value = (double)group->max(measurement->kibibytes(trial));
    } else if (measurement->nanoseconds) {
        result.value = (double)group->max((long)measurement->nanoseconds(trial)) / (double)count;
    } else if (measurement->tally) {
        result.value = measurement->tally(trial);
    } else if (measurement->run) {
        const double start = now_ns();
        measurement->run(trial);
        result.value = now_ns() - start;
    }
    group->barrier();
    result.correct = group->max(!measurement->check(trial)) == 0;
    return result;
}

// The count for the next trial, or 0 if the last was long enough. Libraries differ 1000-fold per
// operation, so approach a tenth of the time in bounded steps and extrapolate only from there.
static long next_count(long count, double elapsed_ns, double previous_ns, double wanted_ns) {
    if (elapsed_ns >= 0.7 * wanted_ns) {
        // A long trial straight after a short one was probably preempted: repeat it.
        return previous_ns >= wanted_ns / 20 ? 0 : count;
    }
    const double aim_ns = elapsed_ns >= wanted_ns / 20 ? wanted_ns : wanted_ns / 10;
    const double max_growth = 100;
    const double growth = aim_ns < max_growth * elapsed_ns ? aim_ns / elapsed_ns : max_growth;
    return (long)((double)count * growth) + 1;
}

static Result time_one_operation(const Group* group, const Measurement* measurement, size_t bytes,
                                 double wanted_ns) {
    // The first trial pays for connections and page faults, so its time is not used.
    Result result = run_trial(group, measurement, 1, bytes);
    double previous_ns = 0;
    for (long count = 1; result.correct && count > 0;) {
        result = run_trial(group, measurement, count, bytes);
        const long next = group->rank == 0 ? next_count(count, result.value, previous_ns, wanted_ns) : 0;
        previous_ns = result.value;
        result.value /= (double)count;
        count = group->max(next);
    }
    return result;
}

static const char* unit_of(const Measurement* measurement) {
    if (measurement->tally) {
        return "count";
    }
    return measurement->kibibytes ? "KiB" : "ns";
}

static bool measure_size(const Group* group, const Measurement* measurement, size_t bytes,
                         const Options* options) {
    const long count = options->quick ? measurement->count / QUICK_DIVISOR + 1 : measurement->count;
    const Result result = !measurement->run
                              ? run_trial(group, measurement, count, bytes)
                              : time_one_operation(group, measurement, bytes, options->milliseconds * 1e6);
    if (group->rank == 0) {
        printf("%-18s %9zu ", measurement->name, bytes);
        if (result.correct) {
            printf("%16.3f %s\n", result.value, unit_of(measurement));
        } else {
            printf("%16s\n", "wrong");
        }
        fflush(stdout); // a later crash must not take this line with it
    }
    return result.correct;
}

static bool measure(const Group* group, Selection selection, const Options* options) {
    const Measurement* measurement = selection.measurement;
    if (measurement->set_up) {
        measurement->set_up();
        group->barrier();
    }
    if (selection.bytes != 0) {
        return measure_size(group, measurement, selection.bytes, options);
    }
    if (measurement->max_bytes == 0) {
        return measure_size(group, measurement, measurement->bytes, options);
    }
    bool correct = true;
    const size_t last = options->quick ? QUICK_MAX_BYTES : measurement->max_bytes;
    for (size_t bytes = measurement->bytes; bytes <= last; bytes *= 2) {
        correct &= measure_size(group, measurement, bytes, options);
    }
    return correct;
}

int measure_main(int argc, char** argv, const Group* group, const Measurement* table) {
    Options options;
    const Request request = parse_options(argc, argv, table, group->rank == 0, &options);
    if (request != REQUEST_RUN) {
        return request == REQUEST_HELP ? 0 : 2;
    }

    bool correct = true;
    for (size_t i = 0; i < options.selected; ++i) {
        correct &= measure(group, options.selections[i], &options);
    }
    if (group->rank == 0) {
        printf("done %d\n", group->size);
        fflush(stdout);
    }
    return correct ? 0 : 1;
}
