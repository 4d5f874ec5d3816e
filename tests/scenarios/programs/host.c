/* Uses the library as an interpreter does: loaded late from the path given, into a process that has threads
 * and signal handlers of its own, and finalized at exit. */
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

static const int handled[] = {SIGSEGV, SIGBUS, SIGILL,  SIGFPE,  SIGABRT,
                              SIGHUP,  SIGINT, SIGTERM, SIGUSR1, SIGPIPE};
static void* library;
static atomic_int stop;
static atomic_long count;

static void check(int holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "FAILED: %s\n", what);
        _Exit(EXIT_FAILURE);
    }
}

static void* find(const char* name) {
    void* const routine = dlsym(library, name);
    check(routine != NULL, name);
    return routine;
}

static void on_signal(int number) {
    _Exit(128 + number);
}

/* Writes to static data all through shmem_init, and counts its writes elsewhere too. */
static void* keep_counting(void* writes) {
    while (!stop) {
        ++count;
        ++*(long*)writes;
    }
    return NULL;
}

int main(int argc, char** argv) {
    check(argc == 2, "the library's path is given");
    for (size_t i = 0; i < sizeof handled / sizeof *handled; ++i) {
        signal(handled[i], on_signal);
    }
    void* const own_malloc = dlsym(RTLD_DEFAULT, "malloc");
    long writes = 0;
    pthread_t counter;
    check(pthread_create(&counter, NULL, keep_counting, &writes) == 0, "pthread_create");

    library = dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL);
    check(library != NULL, "dlopen");
    ((void (*)(void))find("shmem_init"))();
    atexit((void (*)(void))find("shmem_finalize"));
    stop = 1;
    pthread_join(counter, NULL);
    check(count == writes, "no write to static data is lost");

    const int me = ((int (*)(void))find("shmem_my_pe"))();
    const int next = (me + 1) % ((int (*)(void))find("shmem_n_pes"))();
    static long global;
    long* const targets[] = {((void* (*)(size_t))find("shmem_malloc"))(sizeof(long)), &global};
    for (size_t i = 0; i < 2; ++i) {
        ((void (*)(long*, long, int))find("shmem_long_p"))(targets[i], 100 + next, next);
        ((void (*)(void))find("shmem_barrier_all"))();
        check(*targets[i] == 100 + me, "a put arrives");
        check(((long (*)(long*, long, int))find("shmem_long_atomic_fetch_add"))(targets[i], 0, next) ==
                  100 + next,
              "an atomic arrives");
    }

    for (size_t i = 0; i < sizeof handled / sizeof *handled; ++i) {
        check(signal(handled[i], on_signal) == on_signal, "the host keeps its signal handlers");
    }
    check(dlsym(RTLD_DEFAULT, "malloc") == own_malloc, "the host keeps its malloc");
}
