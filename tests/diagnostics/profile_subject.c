// Programs whose profiles are known. The first argument chooses one.
#include "harness/leak_check.h"

#include <shmem.h>

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static char block[1000];
static long data[64];
static long result[64];
static long counter;
static long ball;
static uint64_t arrived;

static int neighbour(int distance) {
    return (shmem_my_pe() + shmem_n_pes() + distance) % shmem_n_pes();
}

static void put_blocks(int count) {
    static const char source[sizeof block];
    for (int i = 0; i < count; ++i) {
        shmem_putmem(block, source, sizeof block, neighbour(1)); /* at: put */
    }
}

// One of two PEs that pass a ball back and forth has to wait for it.
static void play_ball(void) {
    const int me = shmem_my_pe();
    for (long turn = 1; turn <= 20 && me < 2; ++turn) {
        if (turn % 2 == me) {
            shmem_long_atomic_set(&ball, turn, 1 - me);
        } else {
            shmem_long_wait_until(&ball, SHMEM_CMP_EQ, turn);
        }
    }
}

// For 4 PEs.
static void mixture(void) {
    put_blocks(10);
    for (int i = 0; i < 3; ++i) {
        shmem_long_g(data, neighbour(-1));
    }
    shmem_long_atomic_add(&counter, 1, 0);
    shmem_long_iput(result, data, 2, 3, 4, neighbour(1));
    shmem_long_put_signal(&result[16], data, 8, &arrived, 1, SHMEM_SIGNAL_ADD, neighbour(1));

    // The map has the world's numbers, whatever the context's are.
    shmem_team_t odd = SHMEM_TEAM_INVALID;
    shmem_ctx_t context = SHMEM_CTX_INVALID;
    shmem_team_split_strided(SHMEM_TEAM_WORLD, 1, 2, 2, NULL, 0, &odd);
    if (shmem_my_pe() == 1 && shmem_team_create_ctx(odd, 0, &context) == 0) {
        shmem_ctx_long_p(context, &result[32], 1, 1);
        shmem_ctx_destroy(context);
    }
    if (odd != SHMEM_TEAM_INVALID) {
        shmem_long_fcollect(odd, &result[40], data, 2);
    }
    shmem_barrier_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, result, data, 5);
    shmem_barrier_all();
    shmem_long_alltoalls(SHMEM_TEAM_WORLD, result, data, 1, 3, 4);
    play_ball();
}

static void uses_a_block(void) {
    long* const words = shmem_calloc(4, sizeof *words); /* at: malloc */
    put_blocks(3);
    shmem_long_g(&words[3], neighbour(1));
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, words, data, 2);
    shmem_free(words);
}

static void pauses(void) {
    const int levels[] = {0, 1, -1, 2, 0, 3};
    for (int i = 0; i < 6; ++i) {
        shmem_pcontrol(levels[i]);
        put_blocks(1 << i);
    }
    shmem_pcontrol(0);
    shmem_barrier_all();
}

static void* increment(void* unused) {
    for (int i = 0; i < 500; ++i) {
        shmem_long_atomic_inc(&counter, 0);
    }
    return unused;
}

static void threads(void) {
    for (int wave = 0; wave < 5; ++wave) {
        pthread_t workers[3];
        for (int i = 0; i < 3; ++i) {
            pthread_create(&workers[i], NULL, increment, NULL);
        }
        for (int i = 0; i < 3; ++i) {
            pthread_join(workers[i], NULL);
        }
    }
}

static void last_put(void) {
    put_blocks(1);
}

static void leaves(void) {
    will_exit_without_finalize();
    put_blocks(2);
    const pid_t child = fork();
    if (child == 0) {
        exit(0);
    }
    waitpid(child, NULL, 0);
    atexit(last_put);
    exit(chdir("/"));
}

static void starts_again(void) {
    put_blocks(2);
    shmem_init();
    shmem_finalize();
    shmem_pcontrol(0);
    shmem_finalize();
    shmem_init();
    put_blocks(3);
}

// Calls from alternating sites are never one event.
static void long_run(void) {
    for (int i = 0; i < 10000; ++i) {
        shmem_long_p(data, i, neighbour(0));
        shmem_fence();
    }
}

static void runs_out_of_space(void) {
    long_run();
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4096, 4096});
}

static void has_room_for_the_report(void) {
    for (int i = 0; i < 5000; ++i) {
        shmem_fence();
        shmem_quiet();
    }
    signal(SIGXFSZ, SIG_IGN);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100000, 100000});
}

static long planted;

static void fetches_singly(void) {
    for (int i = 0; i < 3000; ++i) {
        shmem_long_g(&planted, 1 - shmem_my_pe()); /* at: round trip */
    }
}

static void one_is_slow(void) {
    for (int step = 0; step < 5; ++step) {
        usleep(shmem_my_pe() == 2 ? 100000 : 10000);
        shmem_barrier_all(); /* at: awaiting */
    }
}

static void all_put_to_one(void) {
    for (int i = 0; i < 10000; ++i) {
        static long counts[16384];
        shmem_putmem(counts, counts + 8192, sizeof counts / 2, 3); /* at: hot */
    }
}

/* The steps are long, since a PE that a busy machine holds up really is waited for. */
static void is_balanced(void) {
    static long halo[2][8192];
    for (int step = 0; step < 2; ++step) {
        sleep(2);
        for (long row = 0; row < 64; ++row) {
            shmem_long_put_nbi(&halo[0][128 * row], halo[1], 128, (shmem_my_pe() + 1) % shmem_n_pes());
        }
        shmem_barrier_all();
    }
}

static void gives_up(void) {
    if (shmem_my_pe() == 0) {
        shmem_global_exit(0);
    }
    shmem_barrier_all();
}

#ifdef __clang__
void hostile(void) __asm__("</script><img src=x onerror=alert`1`>");
#else
void hostile(void) __asm__("\"</script><img src=x onerror=alert`1`>\"");
#endif

int main(int argc, char** argv) {
    const struct {
        const char* name;
        void (*run)(void);
    } programs[] = {{"mixture", mixture},
                    {"pauses", pauses},
                    {"threads", threads},
                    {"leaves", leaves},
                    {"long_run", long_run},
                    {"starts_again", starts_again},
                    {"gives_up", gives_up},
                    {"runs_out_of_space", runs_out_of_space},
                    {"hostile", hostile},
                    {"uses_a_block", uses_a_block},
                    {"has_room_for_the_report", has_room_for_the_report},
                    {"fetches_singly", fetches_singly},
                    {"one_is_slow", one_is_slow},
                    {"all_put_to_one", all_put_to_one},
                    {"is_balanced", is_balanced}};
    for (size_t i = 0; argc == 2 && i < sizeof programs / sizeof *programs; ++i) {
        if (strcmp(argv[1], programs[i].name) == 0) {
            int provided = 0;
            shmem_pcontrol(0); // init starts the recording all the same
            shmem_init_thread(SHMEM_THREAD_MULTIPLE, &provided);
            programs[i].run();
            shmem_finalize();
            return 0;
        }
    }
    return 2;
}

// This comes last, since it renames the rest of the file.
#line 1 "<!--<script>\"'&amp;{{profile}}<b onmouseover=alert(1)>.c"
void hostile(void) {
    shmem_barrier_all();
}
