/* usage: corpus racy|mended heap|window [PROGRAM]. Runs one program of the corpus, or all in turn.
 *
 * With CORPUS_LINGERS set, one PE takes its time after finalize. */
#include "corpus.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

Shared* s;
Shared* heap;
int me;
int mended;
long buffer[WORDS];

static struct {
    const char* name;
    void (*run)(void);
} programs[128];
static size_t program_count;

void add_program(const char* name, void (*run)(void)) {
    programs[program_count].name = name;
    programs[program_count++].run = run;
}

void use(long value) {
    (void)value;
}

void escape(void* address) {
    (void)address;
}

static void run_program(void (*run)(void), int in_window) {
    shmemx_window_t window = SHMEMX_WINDOW_INVALID;
    Shared* const own = calloc(1, sizeof *own);
    heap = shmem_calloc(1, sizeof *heap);
    s = in_window ? own : heap;
    if (in_window && shmemx_window_create(SHMEM_TEAM_WORLD, own, sizeof *own, &window) != 0) {
        shmem_global_exit(2);
    }
    run();
    shmemx_window_destroy(window);
    shmem_free(heap);
    free(own);
}

int main(int argc, char** argv) {
    if (argc < 3) {
        return 2;
    }
    shmem_init_thread(SHMEM_THREAD_MULTIPLE, &(int){0});
    me = shmem_my_pe();
    mended = strcmp(argv[1], "mended") == 0;
    int count = 0;
    for (size_t i = 0; i < program_count; ++i) {
        if (argc == 3 || strcmp(argv[3], programs[i].name) == 0) {
            run_program(programs[i].run, strcmp(argv[2], "window") == 0);
            ++count;
        }
    }
    shmem_finalize();
    if (me == 1 && getenv("CORPUS_LINGERS") != NULL) {
        sleep(2);
        puts("finished");
    }
    return count != 0 ? 0 : 2;
}
