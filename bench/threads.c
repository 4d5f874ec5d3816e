// Whether threads on private contexts run independently: the time per atomic add of one thread, and of
// two together. Start it with --bind-to none, so that PE 0 can use two cores.
#include "harness/cores.h"
#include "harness/job.h"
#include "harness/workload.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { THREADS = 2, STOP = -1 };

static long* slots; // a page for each thread
static int cpus[THREADS];
static shmem_ctx_t main_context;

// The second thread outlives the trials, so that making it and its context is not timed.
static pthread_t second_thread;
static pthread_barrier_t rendezvous;
static long second_count; // or STOP; the rendezvous orders its accesses

static shmem_ctx_t create_private_context(void) {
    shmem_ctx_t context;
    if (shmem_ctx_create(SHMEM_CTX_PRIVATE, &context) != 0) {
        fprintf(stderr, "threads: the library cannot create a private context.\n");
        shmem_global_exit(1);
    }
    return context;
}

static void add_stream(shmem_ctx_t context, long* page, long count) {
    const int pe = target_pe();
    for (long i = 0; i < count; ++i) {
        shmem_ctx_long_atomic_add(context, &page[slot_of(i)], 1, pe);
    }
    shmem_ctx_quiet(context);
}

static void* second_thread_main(void* unused) {
    (void)unused;
    pin_this_thread(cpus[1]);
    shmem_ctx_t context = create_private_context();
    for (;;) {
        pthread_barrier_wait(&rendezvous);
        if (second_count == STOP) {
            break;
        }
        add_stream(context, &slots[SLOTS], second_count);
        pthread_barrier_wait(&rendezvous);
    }
    shmem_ctx_destroy(context);
    return NULL;
}

static void start_threads(void) {
    choose_two_cpus(cpus);
    if (cpus[0] == cpus[1]) {
        fprintf(stderr, "threads: warning: both threads share one CPU. Start the job with --bind-to none.\n");
    }
    pin_this_thread(cpus[0]);
    main_context = create_private_context();
    pthread_barrier_init(&rendezvous, NULL, THREADS);
    errno = pthread_create(&second_thread, NULL, second_thread_main, NULL);
    require(errno == 0, "start a thread");
}

static void stop_threads(void) {
    second_count = STOP;
    pthread_barrier_wait(&rendezvous);
    pthread_join(second_thread, NULL);
    pthread_barrier_destroy(&rendezvous);
    shmem_ctx_destroy(main_context);
}

static void clear_slots(Trial trial) {
    (void)trial;
    memset(slots, 0, sizeof(long) * THREADS * SLOTS);
}

static void run_one_thread(Trial trial) {
    if (is_origin()) {
        add_stream(main_context, slots, trial.count);
    }
}

static void run_two_threads(Trial trial) {
    if (is_origin()) {
        second_count = trial.count / 2;
        pthread_barrier_wait(&rendezvous);
        add_stream(main_context, slots, trial.count - trial.count / 2);
        pthread_barrier_wait(&rendezvous);
    }
}

static bool check_total(Trial trial) {
    long total = 0;
    for (int i = 0; i < THREADS * SLOTS; ++i) {
        total += slots[i];
    }
    return total == (is_target() ? trial.count : 0);
}

static const Measurement measurements[] = {
    {"one_thread", "shmem_ctx_long_atomic_add from one thread", 8, .prepare = clear_slots,
     .run = run_one_thread, .check = check_total},
    {"two_threads", "the same adds, divided between two threads", 8, .prepare = clear_slots,
     .run = run_two_threads, .check = check_total},
    {0},
};

int main(int argc, char** argv) {
    int provided = SHMEM_THREAD_SINGLE;
    if (shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided) != 0 || provided != SHMEM_THREAD_MULTIPLE) {
        fprintf(stderr, "threads: the library does not provide SHMEM_THREAD_MULTIPLE.\n");
        return 1;
    }
    slots = allocate_symmetric((size_t)THREADS * SLOTS);
    const bool origin = is_origin();
    if (origin) {
        start_threads();
    }
    const int status = job_main(argc, argv, measurements);
    if (origin) {
        stop_threads();
    }
    shmem_finalize();
    return status;
}
