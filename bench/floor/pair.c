#include "pair.h"

#include "../harness/cores.h"

#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { POLLS_BEFORE_SLEEP = 1000, SLEEP_MICROSECONDS = 100 };

typedef struct {
    _Alignas(128) atomic_long barriers; // how many this process has entered
    long contribution;
} Control;

static Control* control; // one for each rank
static int rank;
static pid_t target;

void* allocate_shared(size_t bytes) {
    const int file = memfd_create("floor", 0);
    require(file >= 0 && ftruncate(file, (off_t)bytes) == 0, "create shared memory");
    void* memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    require(memory != MAP_FAILED, "map shared memory");
    close(file);
    return memory;
}

// The origin may be spinning on a flag that a crashed target will never set.
static void on_target_exit(int number, siginfo_t* info, void* context) {
    (void)number;
    (void)context;
    if (info->si_code != CLD_EXITED || info->si_status != 0) {
        static const char message[] = "floor: the target process failed\n";
        const ssize_t written = write(STDERR_FILENO, message, sizeof message - 1);
        (void)written;
        _exit(EXIT_FAILURE);
    }
}

bool fork_pair(void) {
    int cpus[2];
    choose_two_cpus(cpus);
    control = allocate_shared(2 * sizeof(Control));
    const struct sigaction action = {.sa_sigaction = on_target_exit,
                                     .sa_flags = SA_SIGINFO | SA_NOCLDSTOP | SA_RESTART};
    sigaction(SIGCHLD, &action, NULL);

    const pid_t origin = getpid();
    target = fork();
    require(target >= 0, "fork");
    rank = target == 0;
    if (rank == 1) {
        require(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == origin, "follow the origin process");
    }
    pin_this_thread(cpus[rank]);
    return rank == 0;
}

static void pair_barrier(void) {
    // Each process's release pairs with the other's acquire.
    const long entered = atomic_fetch_add_explicit(&control[rank].barriers, 1, memory_order_release) + 1;
    for (long polls = 0; atomic_load_explicit(&control[!rank].barriers, memory_order_acquire) < entered;
         ++polls) {
        // A long wait sleeps: two virtual CPUs may share a core, where spinning would slow the origin.
        if (polls < POLLS_BEFORE_SLEEP) {
            sched_yield();
        } else {
            usleep(SLEEP_MICROSECONDS);
        }
    }
}

static long pair_max(long value) {
    control[rank].contribution = value;
    pair_barrier();
    const long other = control[!rank].contribution;
    pair_barrier();
    return other > value ? other : value;
}

int pair_main(int argc, char** argv, const Measurement* table) {
    const Group pair = {.rank = rank, .size = 2, .barrier = pair_barrier, .max = pair_max};
    const int status = measure_main(argc, argv, &pair, table);
    if (rank == 1) {
        return 0; // the origin has the same status and reports it
    }
    waitpid(target, NULL, 0);
    return status;
}
