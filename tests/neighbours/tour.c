/* A correct program that visits every kind of memory and of operation, for tools to watch. It branches on
 * all that it receives, so a tool that thinks it uninitialised says so.
 *
 * With the argument "exit" it does not finalize. With "overrun" or "leak", PE 0 makes that mistake at the
 * end, which the tool should report. */
#include "require.h"

#include <pthread.h>
#include <shmem.h>
#include <shmemx.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { most = 1 << 16 };

static int me, pes, left, right;
static long in_static_data[most];

static void exchange(long* ours, long* theirs, size_t count) {
    long* const sent = malloc(count * sizeof *sent);
    long* const fetched = malloc(count * sizeof *fetched);
    for (size_t i = 0; i < count; ++i) {
        sent[i] = me + (long)i;
    }
    shmem_long_put(theirs, sent, count, right);
    shmem_barrier_all();
    shmem_long_get(fetched, theirs, count, right);
    for (size_t i = 0; i < count; ++i) {
        REQUIRE(ours[i] == left + (long)i && fetched[i] == sent[i]);
    }
    shmem_barrier_all();
    free(fetched);
    free(sent);
}

/* The counts suit the three protocols of a put. */
static void visit(long* ours, long* theirs) {
    exchange(ours, theirs, 3);
    exchange(ours, theirs, 500);
    exchange(ours, theirs, most);
    long every_other[2];
    shmem_long_iget(every_other, theirs + 1, 1, 2, 2, right);
    REQUIRE(every_other[0] == me + 1 && every_other[1] == me + 3);
    REQUIRE(shmem_long_atomic_fetch_inc(theirs, right) == me);
    shmem_barrier_all();
}

static void visit_memory(void) {
    visit(in_static_data, in_static_data);

    long* const in_heap = shmem_calloc(most, sizeof(long));
    visit(in_heap, in_heap);
    shmem_free(in_heap);

    long* const in_window = calloc(most, sizeof(long));
    shmemx_window_t window;
    REQUIRE(shmemx_window_create(SHMEM_TEAM_WORLD, in_window, most * sizeof(long), &window) == 0);
    visit(in_window, in_window);
    shmemx_window_destroy(window);
    free(in_window);

    long* const local = shmemx_malloc_local(most * sizeof(long));
    shmemx_offset_t* const offsets = shmemx_malloc_local((size_t)pes * sizeof *offsets);
    const shmemx_offset_t offset = shmemx_offset_of(local);
    shmemx_allgather(SHMEM_TEAM_WORLD, offsets, &offset, sizeof offset);
    visit(local, shmemx_address_of(offsets[right]));
    shmemx_free_local(offsets);
    shmemx_free_local(local);
}

static void* signal_and_lock(void* team) {
    static uint64_t flag;
    static long lock;
    static char letters[5];
    shmem_ctx_t context;
    REQUIRE(shmem_team_create_ctx(team, SHMEM_CTX_PRIVATE, &context) == 0);
    shmem_ctx_putmem_signal(context, letters, "odd.", sizeof letters, &flag, 1, SHMEM_SIGNAL_SET, right);
    shmem_ctx_destroy(context);
    shmem_signal_wait_until(&flag, SHMEM_CMP_EQ, 1);
    REQUIRE(strcmp(letters, "odd.") == 0);
    shmem_set_lock(&lock);
    shmem_clear_lock(&lock);
    return NULL;
}

static void visit_team(void) {
    shmem_team_t team;
    REQUIRE(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, pes, NULL, 0, &team) == 0);
    pthread_t thread;
    REQUIRE(pthread_create(&thread, NULL, signal_and_lock, team) == 0 && pthread_join(thread, NULL) == 0);

    static int mine;
    int* const all = shmem_malloc((size_t)pes * sizeof *all);
    mine = me;
    shmem_int_sum_reduce(team, all, &mine, 1);
    REQUIRE(all[0] == pes * (pes - 1) / 2);
    shmem_int_broadcast(team, all, &mine, 1, pes - 1);
    REQUIRE(all[0] == pes - 1);
    shmem_int_collect(team, all, &mine, 1);
    REQUIRE(all[right] == right);
    shmem_free(all);
    shmem_team_destroy(team);
}

static void fork_a_child(void) {
    const pid_t child = fork();
    if (child == 0) {
        REQUIRE(in_static_data[1] == left + 1);
        in_static_data[1] = -1;
        execl("/bin/true", "true", NULL);
        _exit(EXIT_FAILURE);
    }
    int status = -1;
    REQUIRE(waitpid(child, &status, 0) == child && status == 0 && in_static_data[1] == left + 1);
}

static void overrun(void) {
    long* const too_short = malloc(99 * sizeof *too_short);
    shmem_long_get(too_short, in_static_data, 100, right);
    free(too_short);
}

static void leak(void) {
    static void* volatile block;
    for (int i = 0; i < 10; ++i) {
        block = malloc(1000);
    }
    free(block);
}

int main(int argc, char** argv) {
    shmem_init();
    me = shmem_my_pe();
    pes = shmem_n_pes();
    left = (me + pes - 1) % pes;
    right = (me + 1) % pes;
    visit_memory();
    visit_team();
    fork_a_child();
    const char* const ending = argc > 1 ? argv[1] : "";
    if (me == 0 && strcmp(ending, "overrun") == 0) {
        overrun();
    }
    if (me == 0 && strcmp(ending, "leak") == 0) {
        leak();
    }
    if (strcmp(ending, "exit") != 0) {
        shmem_finalize();
    }
    if (me == 0) {
        printf("%d PEs: correct\n", pes);
    }
}
