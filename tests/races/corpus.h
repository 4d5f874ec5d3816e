/* The corpus of the race detector: pairs of programs for 4 PEs, racy and mended.
 *
 * A pair is a function that begins with PAIR, and is mended if `mended` is set. Comments in it say what the
 * racy form must be reported for. "call" or "access" marks each line of the report: a call of the library, or
 * a load or store, which needs oshcc --races. "call, unless polled" is for a race that without oshcc --races
 * looks like a flag that is polled. "missing:" names a word of the report's advice. */
#ifndef ISOSHMEM_TESTS_CORPUS_H
#define ISOSHMEM_TESTS_CORPUS_H

#include <shmemx.h>

#include <string.h>

enum { WORDS = 8 };

/* Symmetric, and all zeros at the start of each program. */
typedef struct {
    long data[WORDS];
    long other[WORDS];
    long wide[4 * WORDS];
    long flags[4];
    long flag;
    long ack;
    long lock;
    long other_lock;
    uint64_t signal;
    uint64_t other_signal;
    char bytes[8];
} Shared;

extern Shared* s;
extern Shared* heap; /* the same, unless `s` is in a window */
extern int me;
extern int mended;
extern long buffer[WORDS]; /* symmetric too, but only this PE uses it */

void add_program(const char* name, void (*run)(void));

/* Keeps the compiler from dropping a load, or the stores to a buffer. */
void use(long value);
void escape(void* address);

#define PAIR(name)                                                                                           \
    static void name(void);                                                                                  \
    __attribute__((constructor)) static void add_##name(void) {                                              \
        add_program(#name, name);                                                                            \
    }                                                                                                        \
    static void name(void)

/* A program that has no race in either form. */
#define IDIOM(name) PAIR(name)

#define IF_MENDED(statement)                                                                                 \
    do {                                                                                                     \
        if (mended) {                                                                                        \
            statement;                                                                                       \
        }                                                                                                    \
    } while (0)

static inline void raise_flag(long* flag, int pe) {
    shmem_long_atomic_set(flag, 1, pe);
}

static inline void await_flag(long* flag) {
    shmem_long_wait_until(flag, SHMEM_CMP_EQ, 1);
}

#endif
