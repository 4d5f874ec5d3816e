#include "duo.h"

#include "cores.h"
#include "measure.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>

static int cpus[2];
static pthread_t second_thread;
static pthread_barrier_t rendezvous; // orders the accesses to these two
static Work second_work;             // null to stop
static long second_count;

static void* second_thread_main(void* unused) {
    (void)unused;
    pin_this_thread(cpus[1]);
    for (pthread_barrier_wait(&rendezvous); second_work; pthread_barrier_wait(&rendezvous)) {
        second_work(1, second_count);
        pthread_barrier_wait(&rendezvous);
    }
    return NULL;
}

void start_duo(void) {
    choose_two_cpus(cpus);
    if (cpus[0] == cpus[1]) {
        fprintf(stderr, "warning: both threads share one CPU. Start the job with --bind-to none.\n");
    }
    pin_this_thread(cpus[0]);
    pthread_barrier_init(&rendezvous, NULL, 2);
    errno = pthread_create(&second_thread, NULL, second_thread_main, NULL);
    require(errno == 0, "start a thread");
}

void run_duo(Work work, long count) {
    second_work = work;
    second_count = count / 2;
    pthread_barrier_wait(&rendezvous);
    work(0, count - count / 2);
    pthread_barrier_wait(&rendezvous);
}

void stop_duo(void) {
    second_work = NULL;
    pthread_barrier_wait(&rendezvous);
    pthread_join(second_thread, NULL);
    pthread_barrier_destroy(&rendezvous);
}
