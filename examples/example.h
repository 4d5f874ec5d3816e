// What the examples share: a clock, random numbers, arguments and allocation that cannot fail quietly.
#pragma once

#include <shmem.h>

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static inline double seconds_now(void) {
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

// The SplitMix64 generator, indexed: any PE can compute any element of the sequence.
static inline uint64_t random_at(uint64_t index) {
    uint64_t x = (index + 1) * 0x9e3779b97f4a7c15U;
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9U;
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebU;
    return x ^ (x >> 31);
}

// Every PE calls this when all have reached the same verdict, so the job ends in order.
static inline _Noreturn void leave_together(int status) {
    shmem_finalize();
    exit(status);
}

// An optional, positional, whole-number argument.
typedef struct {
    const char* name;
    const char* help;
    long min;
    long max;
    long* value; // holds the default until the argument is read
} Argument;

static inline void print_usage(FILE* out, const char* program, const Argument* arguments, int count) {
    fprintf(out, "Usage: oshrun -n PES %s", program);
    for (int i = 0; i < count; ++i) {
        fprintf(out, " [%s]", arguments[i].name);
    }
    fprintf(out, "\n");
    for (int i = 0; i < count; ++i) {
        fprintf(out, "  %-10s %s\n", arguments[i].name, arguments[i].help);
    }
}

// Collective. Does not return after --help or a bad argument.
static inline void read_arguments(int argc, char** argv, const Argument* arguments, int count) {
    const int speak = shmem_my_pe() == 0;
    const int help = argc > 1 && strcmp(argv[1], "--help") == 0;
    if (help || argc - 1 > count) {
        if (speak) {
            print_usage(help ? stdout : stderr, argv[0], arguments, count);
        }
        leave_together(help ? 0 : 2);
    }
    for (int i = 1; i < argc; ++i) {
        const Argument* argument = &arguments[i - 1];
        char* end = NULL;
        errno = 0;
        const long value = strtol(argv[i], &end, 10);
        if (errno != 0 || end == argv[i] || *end != '\0' || value < argument->min || value > argument->max) {
            if (speak) {
                fprintf(stderr, "%s: %s must be a whole number from %ld to %ld, not '%s'.\n", argv[0],
                        argument->name, argument->min, argument->max, argv[i]);
                print_usage(stderr, argv[0], arguments, count);
            }
            leave_together(2);
        }
        *argument->value = value;
    }
}

// Collective. Zeroed symmetric memory; a full heap gives NULL on every PE, so all leave together.
static inline void* symmetric_array(size_t count, size_t size) {
    void* array = shmem_calloc(count, size);
    if (!array) {
        if (shmem_my_pe() == 0) {
            fprintf(stderr,
                    "No room for %zu elements of %zu bytes on each PE. Choose a smaller problem, or raise "
                    "SHMEM_SYMMETRIC_SIZE.\n",
                    count, size);
        }
        leave_together(1);
    }
    return array;
}

// Zeroed private memory. One PE may fail alone here, so it ends the job for all.
static inline void* private_array(size_t count, size_t size) {
    void* array = calloc(count > 0 ? count : 1, size);
    if (!array) {
        fprintf(stderr, "PE %d: no memory for %zu elements of %zu bytes. Choose a smaller problem.\n",
                shmem_my_pe(), count, size);
        shmem_global_exit(1);
        abort(); // not reached
    }
    return array;
}
