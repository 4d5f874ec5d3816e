/* Small wrong programs, one for each diagnosis, and right ones that look wrong. The argument names one.
 *
 * A comment such as "at: put" marks a line that the message must name. Jobs have 4 PEs. */
#include <shmemx.h>

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

static long data[8];
static long result[8];
static long other_result[8];
static long flag;
static long lock;
static shmem_ctx_t private_context;
static int me;
static int last;

static void overrun(void) {
    long* block = shmem_malloc(5 * sizeof(long)); /* at: overrun-malloc */
    if (me == 1) {
        shmem_long_put(block, data, 6, last); /* at: overrun */
    }
}

static void next_block(void) {
    long* block = shmem_malloc(8 * sizeof(long)); /* at: next-malloc */
    shmem_malloc(8 * sizeof(long));
    if (me == 1) {
        shmem_long_p(&block[8], 1, last); /* at: next */
    }
}

static void overrun_global(void) {
    long copy[9];
    if (me == 1) {
        shmem_long_get(copy, data, 9, last); /* at: global */
    }
}

static void overrun_collective(void) {
    long* dest = shmem_malloc(3 * sizeof(long));
    shmem_long_fcollect(SHMEM_TEAM_WORLD, dest, data, 1); /* at: fcollect */
}

static void overrun_collect(void) {
    shmem_long_collect(SHMEM_TEAM_WORLD, result, data, (size_t)me + 1);
}

static void use_after_free(void) {
    long* block = shmem_malloc(64); /* at: freed-malloc */
    shmem_free(block);              /* at: freed-free */
    shmem_malloc(64);
    if (me == 1) {
        shmem_long_atomic_inc(block, last); /* at: freed */
    }
}

static void misaligned(void) {
    if (me == 1) {
        shmem_long_atomic_add((long*)((char*)data + 4), 1, 0); /* at: misaligned */
    }
}

static void other_routine(void) {
    if (me == 2) {
        shmem_long_max_reduce(SHMEM_TEAM_WORLD, result, data, 1); /* at: max */
    } else {
        shmem_barrier_all(); /* at: barrier */
    }
}

static void other_type(void) {
    if (me == 2) {
        shmem_double_sum_reduce(SHMEM_TEAM_WORLD, (double*)result, (double*)data, 1);
    } else {
        shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, 1);
    }
}

static void other_root(void) {
    shmem_long_broadcast(SHMEM_TEAM_WORLD, result, data, 1, me == 2 ? 3 : 1); /* at: root */
}

static void other_count(void) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, me == 2 ? 0 : 5);
}

static void other_buffer(void) {
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, me == 2 ? other_result + 1 : result, data, 1);
}

static void* use_private_context(void* unused) {
    shmem_ctx_long_p(private_context, &flag, 1, 0); /* at: private */
    return unused;
}

static void foreign_thread(void) {
    pthread_t thread;
    shmem_ctx_create(SHMEM_CTX_PRIVATE, &private_context); /* at: private-create */
    if (me == 1) {
        pthread_create(&thread, NULL, use_private_context, NULL);
        pthread_join(thread, NULL);
    }
}

static void lock_not_held(void) {
    if (me == 1) {
        shmem_clear_lock(&lock); /* at: clear */
    }
}

static void source_changed(void) {
    long source = 1;
    if (me == 1) {
        shmem_long_put_nbi(data, &source, 1, last); /* at: nbi */
        *(volatile long*)&source = 2;
        shmem_quiet(); /* at: quiet */
    }
}

static void source_freed(void) {
    const size_t size = 64 << 20;
    void* dest = shmem_malloc(size);
    if (me == 1) {
        void* source = calloc(size, 1);
        shmem_putmem_nbi(dest, source, size, 0);
        free(source);
    }
    shmem_barrier_all();
}

static void skipped_barrier(void) {
    if (me != 1) {
        shmem_barrier_all(); /* at: skipped */
    }
}

static void nobody_sends(void) {
    if (me == 0) {
        shmem_set_lock(&lock);
    }
    shmem_barrier_all();
    if (me == 0) {
        shmem_long_p(data, 1, last);
        shmem_long_wait_until(&flag, SHMEM_CMP_GE, 7); /* at: wait */
    } else {
        shmem_set_lock(&lock); /* at: lock */
    }
}

static void* wait_for_flag(void* unused) {
    shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1); /* at: thread */
    return unused;
}

static void joins_blocked_thread(void) {
    pthread_t thread;
    pthread_create(&thread, NULL, wait_for_flag, NULL);
    pthread_join(thread, NULL);
}

static void slow_pe(void) {
    if (me == 2) {
        sleep(3);
    }
}

static void* set_flag_later(void* unused) {
    sleep(3);
    __atomic_store_n(&flag, 1, __ATOMIC_RELEASE);
    return unused;
}

static void slow_thread(void) {
    pthread_t thread;
    if (me == 2) {
        pthread_create(&thread, NULL, set_flag_later, NULL);
        wait_for_flag(NULL);
        pthread_join(thread, NULL);
    }
}

static long* slow_page;

static void open_page_later(int unused) {
    (void)unused;
    sleep(3);
    // NOLINTNEXTLINE(bugprone-signal-handler): it is a plain system call
    mprotect(slow_page, sizeof *slow_page, PROT_READ | PROT_WRITE);
}

/* The progress thread of PE 2 takes seconds to store a sum, while the program waits for it. */
static void slow_collective(void) {
    const size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    slow_page = shmem_align(page_size, page_size);
    if (me == 2) {
        signal(SIGSEGV, open_page_later);
        mprotect(slow_page, sizeof *slow_page, PROT_NONE);
    } else {
        usleep(100000);
    }
    shmemx_req_h request = SHMEMX_REQ_INVALID;
    shmemx_long_sum_reduce_nb(SHMEM_TEAM_WORLD, slow_page, data, 1, &request);
    usleep(400000);
    shmemx_req_wait(&request);
}

static void stuck(void) {
    if (me == 2) {
        puts("ready");
        for (;;) {
            pause();
        }
    }
    if (me == 3) {
        raise(SIGSTOP);
    }
    puts("ready");
    shmem_barrier_all(); /* at: stuck */
}

/* The rest are right with the second argument "right", and lack a fence or a quiet without it. */
static int right;

static void require(int holds) {
    if (!holds) {
        fprintf(stderr, "stale data\n");
        shmem_global_exit(3);
    }
}

static void missing_fence(void) {
    if (me == 0) {
        shmem_long_p(data, 42, last);
        if (right) {
            shmem_fence();
        }
        shmem_long_atomic_set(&flag, 1, last);
    } else if (me == last) {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        require(data[0] == 42);
    }
}

static void fence_for_quiet(void) {
    if (me == 0) {
        shmem_long_p(data, 42, 1);
        right ? shmem_quiet() : shmem_fence();
        shmem_long_atomic_set(&flag, 1, last);
    } else if (me == last) {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        require(shmem_long_g(data, 1) == 42);
    }
}

static void sync_for_barrier(void) {
    shmem_long_p(data, 42, last - me);
    right ? shmem_barrier_all() : shmem_sync_all();
    require(data[0] == 42);
}

static void store_overtakes(void) {
    if (me == 0) {
        shmem_long_p(data, 42, 1);
        if (right) {
            shmem_fence();
        }
        __atomic_store_n((long*)shmem_ptr(&flag, 1), 1, __ATOMIC_RELEASE);
    } else if (me == 1) {
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 1);
        require(data[0] == 42);
    }
}

static void early_read(void) {
    long copy = -1;
    shmem_long_get_nbi(&copy, data, 1, last - me);
    if (right) {
        shmem_quiet();
    }
    require(*(volatile long*)&copy == 0);
    shmem_quiet();
}

static void overtaking_write(void) {
    for (long step = 1; step <= 12; ++step) {
        shmem_long_p(data, step, (me + 1) % (last + 1));
        shmem_barrier_all();
        require(*(volatile long*)data == step);
        if (right) {
            shmem_barrier_all();
        }
    }
}

/* Right in both forms: an answer proves that the puts have read their source. */
static void reuse_after_reply(void) {
    static uint64_t asked;
    long source = 5;
    if (me == 0) {
        if (right) {
            shmem_long_put_nbi(data, &source, 1, last);
            shmem_fence();
            shmem_signal_set(&asked, 1, last);
        } else {
            shmem_long_put_signal_nbi(data, &source, 1, &asked, 1, SHMEM_SIGNAL_SET, last);
        }
        while (right ? shmem_long_atomic_fetch(&flag, me) == 0 : !shmem_long_test(&flag, SHMEM_CMP_EQ, 1)) {
        }
        *(volatile long*)&source = 6;
    } else if (me == last) {
        shmem_signal_wait_until(&asked, SHMEM_CMP_EQ, 1);
        require(data[0] == 5);
        shmem_long_atomic_set(&flag, 1, 0);
    }
    shmem_barrier_all();
}

static void reuse_before_reply(void) {
    static uint64_t asked;
    long source = 5;
    if (me == 1) {
        shmem_long_put_signal_nbi(data, &source, 1, &asked, 1, SHMEM_SIGNAL_SET, last); /* at: signal */
        *(volatile long*)&source = 6;
        shmem_long_wait_until(&flag, SHMEM_CMP_EQ, 0);
    }
}

static void reuse_after_polled_reply(void) {
    static uint64_t asked;
    long source = 5;
    if (me == 0) {
        shmem_long_put_signal_nbi(data, &source, 1, &asked, 1, SHMEM_SIGNAL_SET, last);
        while (*(volatile long*)&flag == 0) {
        }
        *(volatile long*)&source = 6;
        shmem_quiet();
    } else if (me == last) {
        shmem_signal_wait_until(&asked, SHMEM_CMP_EQ, 1);
        shmem_long_atomic_set(&flag, 1, 0);
    }
}

static long* alarm_flag;

static void raise_flag(int signal) {
    *(volatile long*)alarm_flag = signal;
}

/* Right in both forms. A child shares the heap. */
static void woken_from_outside(void) {
    alarm_flag = shmem_calloc(1, sizeof(long));
    if (me != 0) {
        return;
    }
    if (!right) {
        signal(SIGALRM, raise_flag);
        alarm(5);
    } else if (fork() == 0) {
        sleep(5);
        raise_flag(1);
        _exit(0);
    }
    shmem_long_wait_until(alarm_flag, SHMEM_CMP_NE, 0);
}

static void exit_with_5(int signal) {
    (void)signal;
    _exit(5);
}

static void all_crash(void) {
    static long* volatile nowhere;
    shmem_barrier_all();
    *nowhere = 1; /* at: crash */
}

static void* crash_soon(void* nowhere) {
    *(volatile long*)nowhere = 1; /* at: in thread */
    return NULL;
}

/* The job is ready to end well while the stack is being read. */
static void thread_crashes(void) {
    pthread_t thread;
    if (me == 0 && pthread_create(&thread, NULL, crash_soon, NULL) == 0) {
        siginfo_t helper;
        while (waitid(P_ALL, 0, &helper, WEXITED | WNOHANG | WNOWAIT) != 0) {
        }
    }
}

static long recurse(long depth) {
    volatile long kept = depth;
    return depth < 0 ? 0 : recurse(depth + 1) + kept; /* at: recursion */
}

static void overflows(void) {
    flag = me == last ? recurse(0) : 0;
}

/* The allocator holds its lock when it aborts. */
static void frees_twice(void) {
    static void (*volatile release)(void*) = free;
    void* const block = malloc(5000);
    release(block);
    release(me == 0 ? block : NULL); /* at: twice */
}

#define PROGRAM(name) {#name, name}

static const struct {
    const char* name;
    void (*run)(void);
} programs[] = {PROGRAM(overrun),
                PROGRAM(next_block),
                PROGRAM(overrun_global),
                PROGRAM(overrun_collective),
                PROGRAM(overrun_collect),
                PROGRAM(use_after_free),
                PROGRAM(misaligned),
                PROGRAM(other_routine),
                PROGRAM(other_type),
                PROGRAM(other_root),
                PROGRAM(other_count),
                PROGRAM(other_buffer),
                PROGRAM(foreign_thread),
                PROGRAM(lock_not_held),
                PROGRAM(source_changed),
                PROGRAM(source_freed),
                PROGRAM(skipped_barrier),
                PROGRAM(nobody_sends),
                PROGRAM(joins_blocked_thread),
                PROGRAM(slow_pe),
                PROGRAM(slow_thread),
                PROGRAM(slow_collective),
                PROGRAM(stuck),
                PROGRAM(missing_fence),
                PROGRAM(fence_for_quiet),
                PROGRAM(sync_for_barrier),
                PROGRAM(store_overtakes),
                PROGRAM(early_read),
                PROGRAM(overtaking_write),
                PROGRAM(reuse_after_reply),
                PROGRAM(reuse_before_reply),
                PROGRAM(reuse_after_polled_reply),
                PROGRAM(woken_from_outside),
                PROGRAM(all_crash),
                PROGRAM(overflows),
                PROGRAM(thread_crashes),
                PROGRAM(frees_twice)};

int main(int argc, char** argv) {
    for (size_t i = 0; argc > 1 && i < sizeof programs / sizeof *programs; ++i) {
        if (strcmp(argv[1], programs[i].name) == 0) {
            right = argc > 2 && strcmp(argv[2], "right") == 0;
            if (right && programs[i].run == all_crash) {
                signal(SIGSEGV, exit_with_5);
            }
            shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
            me = shmem_my_pe();
            last = shmem_n_pes() - 1;
            programs[i].run();
            shmem_finalize(); /* at: finalize */
            return 0;
        }
    }
    return 2;
}
