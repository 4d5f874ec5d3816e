// Non-blocking sums, how much of them is hidden behind other work, and the uneven exchange.
#include "../harness/workload.h"
#include "library.h"

#include <time.h>

enum { MOST_BYTES = 1 << 20, OTHER_WORK_NS = 4000000, OVERLAP_ROUNDS = 25 };

static int rank;
static int size;
static long* source;
static long* dest;
static size_t* counts;
static size_t* offsets;
static size_t received;

static void prepare_sum(Trial trial) {
    trial.stamp += rank;
    fill_pattern(source, trial.bytes / sizeof(long), trial);
}

static void run_sum(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        start_sum(dest, source, trial.bytes / sizeof(long));
        wait_for_sum();
    }
}

static bool check_sum(Trial trial) {
    bool correct = true;
    for (size_t i = 0; i < trial.bytes / sizeof(long); ++i) {
        correct &= dest[i] == size * pattern_at(trial, i) + (long)sum_below(size);
    }
    return correct;
}

// What the sums add to the time of the other work.
static double exposed_time(Trial trial, double (*other_work)(void)) {
    run_sum((Trial){.count = 1, .bytes = trial.bytes});
    double total = 0;
    for (long i = 0; i < trial.count; ++i) {
        long ignored = 0;
        start_sum(&ignored, source, 1); // brings the processes into step
        wait_for_sum();
        const double start = now_ns();
        start_sum(dest, source, trial.bytes / sizeof(long));
        total -= other_work();
        wait_for_sum();
        total += now_ns() - start;
    }
    return total;
}

// As when a GPU or a file system works. Returns the time that it has taken.
static double sleep_a_while(void) {
    const double start = now_ns();
    nanosleep(&(struct timespec){.tv_nsec = OTHER_WORK_NS}, NULL);
    return now_ns() - start;
}

static double thread_time(void) {
    struct timespec used;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e9 + (double)used.tv_nsec;
}

// Returns this thread's own time, so that what a progress thread takes from its core counts as exposed.
static double compute_a_while(void) {
    const double start = thread_time();
    double used = 0;
    while (used < (int)OTHER_WORK_NS) {
        used = thread_time() - start;
    }
    return used;
}

static double time_beside_sleep(Trial trial) {
    return exposed_time(trial, sleep_a_while);
}

static double time_beside_computing(Trial trial) {
    return exposed_time(trial, compute_a_while);
}

// From half of the trial's size to all of it.
static size_t count_between(Trial trial, int from, int to) {
    const size_t most = trial.bytes / sizeof(long);
    return most - most * (size_t)((from + 2 * to + 2) % 3) / 4;
}

static void prepare_exchange(Trial trial) {
    for (int to = 0; to < size; ++to) {
        counts[to] = count_between(trial, rank, to);
        offsets[to] = (size_t)to * trial.bytes / sizeof(long);
        fill_pattern(source + offsets[to], counts[to],
                     (Trial){.stamp = trial.stamp + (long)rank * size + to});
    }
}

static void run_exchange(Trial trial) {
    for (long i = 0; i < trial.count; ++i) {
        received =
            exchange_unevenly(dest, (size_t)size * trial.bytes / sizeof(long), source, counts, offsets);
    }
}

static bool check_exchange(Trial trial) {
    bool correct = true;
    size_t total = 0;
    for (int from = 0; from < size; total += count_between(trial, from++, rank)) {
        correct &= holds_pattern(dest + total, count_between(trial, from, rank), 1,
                                 (Trial){.stamp = trial.stamp + (long)from * size + rank});
    }
    return correct && received == total;
}

static const Measurement measurements[] = {
    {"sum_nb", "a non-blocking sum, then the wait", 8, MOST_BYTES, .prepare = prepare_sum, .run = run_sum,
     .check = check_sum},
    {"sum_asleep", "what a sum of 1 MiB adds to a sleep of 4 ms", MOST_BYTES, .prepare = prepare_sum,
     .nanoseconds = time_beside_sleep, .count = OVERLAP_ROUNDS, .check = check_sum},
    {"sum_computing", "what it adds to 4 ms of computing", MOST_BYTES, .prepare = prepare_sum,
     .nanoseconds = time_beside_computing, .count = OVERLAP_ROUNDS, .check = check_sum},
    {"alltoallv", "an exchange of the counts, and of up to this size with each process", 8, MOST_BYTES,
     .prepare = prepare_exchange, .run = run_exchange, .check = check_exchange},
    {0},
};

int main(int argc, char** argv) {
    start_library(&argc, &argv, &rank, &size);
    source = allocate_longs((size_t)size * MOST_BYTES / sizeof(long));
    dest = allocate_longs((size_t)size * MOST_BYTES / sizeof(long));
    counts = allocate_pages(2 * (size_t)size * sizeof(size_t));
    offsets = counts + size;
    return finish_with(argc, argv, measurements);
}
