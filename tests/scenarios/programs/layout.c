/* Reaches globals and constants that make a linker split the executable's data. It is built in many ways.
 * With an argument, it goes on to put to a constant. */
#include <shmem.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONG_ARRAY (1L << 15) /* which the medium code model puts in sections of their own */
#define LAST (LONG_ARRAY - 1)

static long initialised = 1;
static long zeroed;
static _Alignas(8192) long aligned_zeros[4];
static _Alignas(1 << 21) long aligned_values[4] = {1};
static long long_zeros[4 * LONG_ARRAY];
static long long_values[LONG_ARRAY] = {[LAST] = 1};
static _Alignas(65536) long in_own_section __attribute__((section("own_section"))) = 1;

static const long constant = 5;
static const _Alignas(65536) long aligned_constant = 5;
static const long long_constants[LONG_ARRAY] = {[LAST] = 5};
static const struct {
    long number;
    long* address; /* which differs between PEs if the executable is position-independent */
} relocated = {5, &zeroed};

static uintptr_t address_of_zeroed;

static void check(int holds, const char* what, size_t index) {
    if (!holds) {
        fprintf(stderr, "FAILED on PE %d: %s, number %zu\n", shmem_my_pe(), what, index);
        shmem_global_exit(EXIT_FAILURE);
    }
}

int main(int argc, char** argv) {
    (void)argv;
    long* const globals[] = {&initialised, aligned_values, &long_values[LAST], &in_own_section,
                             &zeroed,      aligned_zeros,  &long_zeros[LAST]};
    const size_t count = sizeof globals / sizeof *globals;
    const long* const constants[] = {&constant, &aligned_constant, &long_constants[LAST], &relocated.number};
    address_of_zeroed = (uintptr_t)&zeroed;
    shmem_init();
    const int me = shmem_my_pe();
    const int next = (me + 1) % shmem_n_pes();

    for (size_t i = 0; i < count; ++i) {
        check(shmem_long_g(globals[i], next) == (i < 4 ? 1 : 0), "a global's first value", i);
        shmem_long_p(globals[i], next, next);
        shmem_fence();
        check(shmem_long_atomic_fetch_add(globals[i], 100, next) == next, "an atomic after a put", i);
    }
    shmem_barrier_all();
    const pid_t child = fork();
    if (child == 0) {
        int inherited = 1;
        for (size_t i = 0; i < count; ++i) {
            inherited = inherited && *globals[i] == 100 + me;
            *(volatile long*)globals[i] = -1;
        }
        _exit(!inherited);
    }
    int status = -1;
    check(waitpid(child, &status, 0) == child && status == 0, "a child inherits the globals", 0);
    for (size_t i = 0; i < count; ++i) {
        const long* const mapped = shmem_ptr(globals[i], next);
        check(*globals[i] == 100 + me, "a child has globals of its own", i);
        check(mapped == NULL || *mapped == 100 + next, "shmem_ptr", i);
        check((mapped == NULL) == (shmem_ptr(&zeroed, next) == NULL), "all globals are mapped alike", i);
    }

    for (size_t i = 0; i < sizeof constants / sizeof *constants; ++i) {
        check(shmem_long_g(constants[i], next) == 5, "a constant", i);
    }
    uintptr_t theirs[2] = {0, 1};
    shmem_getmem(&theirs[0], (const void*)&relocated.address, sizeof theirs[0], next);
    shmem_getmem(&theirs[1], &address_of_zeroed, sizeof theirs[1], next);
    check(theirs[0] == theirs[1], "a constant address is the other PE's", 0);
    if (argc > 1 && me == 0) {
        shmem_long_p((long*)&relocated.number, 1, next);
    }
    shmem_finalize();
}
