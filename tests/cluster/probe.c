/* The program of the cluster tier. It checks its own results.
 *
 *   probe traffic DATA ATOMICS   puts, gets and atomics, by these routes (am, rma or any) between nodes
 *   probe stopped                PE 0 puts to and gets from PE 1 while that process is stopped
 *   probe reuse cached|uncached  transfers from private buffers, whose addresses are freed and used again
 *   probe unpinned               a window that is over the limit on locked memory
 *   probe killed                 the last PE dies while the others wait for it
 *   probe cut COMMAND            PE 0 runs the command, which cuts the network, amid endless traffic
 *   probe stranger COMMAND       the last PE runs it, and then makes its first connection to PE 1
 */
#include <shmem.h>
#include <shmemx.h>

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { block_length = 32768, rounds = 4, tickets = 25 };

static long static_block[block_length];
static long counter;

/* A block of each kind, as this PE names them. */
enum { heap, statics, window, local, kinds };
static long* blocks[kinds];

static void require(bool holds, const char* what) {
    if (!holds) {
        fprintf(stderr, "probe: PE %d: not true that %s\n", shmem_my_pe(), what);
        shmem_global_exit(1);
    }
}

static bool is_route(shmemx_route_t route, const char* name) {
    return (route == SHMEMX_ROUTE_AM && strcmp(name, "rma") != 0) ||
           (route == SHMEMX_ROUTE_RMA && strcmp(name, "am") != 0);
}

/* Writes a pattern to a PE's block and reads it back. */
static void put_and_get(long* block, int pe, long seed) {
    static long sent[block_length];
    static long fetched[block_length];
    for (long i = 0; i < block_length; ++i) {
        sent[i] = seed + i;
    }
    shmem_long_put(block, sent, block_length - 1, pe);
    shmem_long_p(&block[block_length - 1], sent[block_length - 1], pe);
    shmem_quiet();
    shmem_long_get(fetched, block, block_length, pe);
    require(memcmp(sent, fetched, sizeof sent) == 0, "a get returns what was put");
    require(shmem_long_g(&block[1], pe) == sent[1], "a small get returns what was put");
}

static void require_pattern(const long* block, long seed) {
    for (long i = 0; i < block_length; ++i) {
        require(block[i] == seed + i, "the target sees what was put");
    }
}

static shmemx_offset_t local_offset;

static void put_and_get_all(int pe, long seed) {
    for (int kind = 0; kind < kinds; ++kind) {
        long* const theirs =
            kind == local ? shmemx_address_of(shmem_uint64_g(&local_offset, pe)) : blocks[kind];
        put_and_get(theirs, pe, seed * (kind + 1));
    }
}

static void require_patterns(long seed) {
    for (int kind = 0; kind < kinds; ++kind) {
        require_pattern(blocks[kind], seed * (kind + 1));
    }
}

static int count_nodes(void) {
    static int nodes;
    if (shmem_team_my_pe(SHMEM_TEAM_SHARED) == 0) {
        shmem_int_atomic_inc(&nodes, 0);
    }
    shmem_barrier_all();
    return shmem_int_g(&nodes, 0);
}

static void traffic(long* heap_block, const char* data_route, const char* atomic_route) {
    const int me = shmem_my_pe();
    const int pes = shmem_n_pes();
    for (int pe = 0; pe < pes; ++pe) {
        if (shmem_ptr(heap_block, pe) == NULL) {
            require(is_route(shmemx_data_route(heap_block, pe), data_route), "data takes the expected route");
            require(is_route(shmemx_atomic_route(heap_block, pe), atomic_route),
                    "atomics take the expected route");
        }
    }
    for (int round = 1; round <= rounds; ++round) {
        const int target = (me + round) % pes;
        put_and_get_all(target, 100L * target + round);
        shmem_barrier_all();
        require_patterns(100L * me + round);
        shmem_barrier_all();
    }

    static long ticket_sum;
    for (int i = 0; i < tickets; ++i) {
        shmem_long_atomic_add(&ticket_sum, shmem_long_atomic_fetch_inc(&counter, 0), pes - 1);
    }
    shmem_barrier_all();
    const long drawn = (long)pes * tickets;
    require(shmem_long_g(&ticket_sum, pes - 1) == drawn * (drawn - 1) / 2,
            "no ticket is lost or drawn twice");

    const int nodes = count_nodes();
    if (me == 0) {
        printf("%d PEs on %d nodes: correct\n", pes, nodes);
    }
}

/* Whether every thread of the process, its agent included, is stopped. */
static bool is_stopped(int pid) {
    char path[320];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR* threads = opendir(path);
    require(threads != NULL, "the target runs on this machine");
    bool stopped = true;
    for (const struct dirent* entry; threads != NULL && (entry = readdir(threads)) != NULL;) {
        snprintf(path, sizeof path, "/proc/%d/task/%s/stat", pid, entry->d_name);
        FILE* file = entry->d_name[0] == '.' ? NULL : fopen(path, "r");
        if (file != NULL) {
            char state = 0;
            stopped = stopped && fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'T';
            fclose(file);
        }
    }
    if (threads != NULL) {
        closedir(threads);
    }
    return stopped;
}

static void stopped_target(long* heap_block) {
    static int pid;
    pid = getpid();
    shmem_barrier_all();
    if (shmem_my_pe() == 0) {
        require(shmemx_data_route(heap_block, 1) == SHMEMX_ROUTE_RMA, "data takes the rma route");
        /* Setting up the connection does need the target. */
        put_and_get_all(1, 1);
        const int target = shmem_int_g(&pid, 1);
        require(kill(target, SIGSTOP) == 0, "the target can be stopped");
        while (!is_stopped(target)) {
            usleep(1000);
        }
        put_and_get_all(1, 3);
        require(is_stopped(target), "the target has stayed stopped");
        kill(target, SIGCONT);
    }
    shmem_barrier_all();
    if (shmem_my_pe() == 1) {
        require_patterns(3);
        puts("stopped target: correct");
    }
}

static shmemx_registrations_t registrations(void) {
    shmemx_registrations_t counts;
    shmemx_registrations(&counts);
    return counts;
}

/* A stale registration would send the pages of an earlier round, and receive into them. */
static void send_and_fetch(long* buffer, long* heap_block, long seed) {
    const int pe = (shmem_my_pe() + 1) % shmem_n_pes();
    for (long i = 0; i < block_length; ++i) {
        buffer[i] = seed + i;
    }
    shmem_long_put(heap_block, buffer, block_length - 100, pe);
    shmem_long_put(heap_block + block_length - 100, buffer + block_length - 100, 100, pe); /* in a packet */
    shmem_barrier_all();
    require_pattern(heap_block, seed);
    memset(buffer, 0, sizeof static_block);
    shmem_long_get(buffer, heap_block, block_length, pe);
    require_pattern(buffer, seed);
    shmem_barrier_all();
}

static void reuse(long* heap_block, bool cached) {
    const size_t size = sizeof static_block;
    void* address = NULL;
    for (long round = 0; round < 6; ++round) {
        long* const buffer = mmap(address, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        require(address == NULL || address == buffer, "the address is used again");
        address = buffer;
        const bool registers = round >= 4;
        const shmemx_registrations_t before = registrations();
        require(!registers || shmemx_register(buffer, size) == 0, "a buffer can be registered");
        send_and_fetch(buffer, heap_block, 1000 * round);
        require(registrations().made == before.made + registers, "only an explicit registration is ours");
        if (round == 0) {
            require((registrations().cached > before.cached) == cached, "the cache follows its setting");
        }
        if (registers) {
            shmemx_deregister(buffer);
        }
        munmap(buffer, size);
    }
    for (long round = 0; round < 4; ++round) {
        long* const buffer = malloc(size);
        send_and_fetch(buffer, heap_block, -1000 * round);
        free(buffer);
    }
    require(shmemx_ctx_counter(SHMEM_CTX_DEFAULT, SHMEMX_COUNTER_PACKET_PUTS) == 10 &&
                shmemx_ctx_counter(SHMEM_CTX_DEFAULT, SHMEMX_COUNTER_ZERO_COPY_PUTS) == 10,
            "the puts take the protocols of their sizes");
    if (shmem_my_pe() == 0) {
        puts("reused addresses: correct");
    }
}

static void unpinned(void) {
    const size_t size = (size_t)512 << 20;
    long* const vast =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    const int pe = (shmem_my_pe() + 1) % shmem_n_pes();
    static uint64_t signal;
    shmemx_window_t handle;
    require(shmemx_window_create(SHMEM_TEAM_WORLD, vast, size, &handle) == 0, "the window is created");
    require(shmemx_data_route(vast, pe) == SHMEMX_ROUTE_AM &&
                shmemx_atomic_route(vast, pe) == SHMEMX_ROUTE_AM,
            "it takes the am route");
    put_and_get(vast, pe, 5);
    require(shmem_long_atomic_fetch_inc(&vast[block_length], pe) == 0, "an atomic arrives");
    shmem_long_put_signal(&vast[block_length + 1], &(long){7}, 1, &signal, 1, SHMEM_SIGNAL_SET, pe);
    shmem_signal_wait_until(&signal, SHMEM_CMP_EQ, 1);
    require_pattern(vast, 5);
    require(vast[block_length] == 1 && vast[block_length + 1] == 7, "a signal follows its payload");
    shmemx_window_destroy(handle);
    if (shmem_my_pe() == 0) {
        puts("unpinned window: correct");
    }
}

static void cut(const char* command) {
    const int target = (shmem_my_pe() + shmem_n_pes() / 2) % shmem_n_pes();
    for (long round = 0;; ++round) {
        shmem_long_atomic_fetch_inc(&counter, target);
        if (round == 100 && shmem_my_pe() == 0) {
            require(system(command) == 0, "the network can be cut");
        }
    }
}

static void stranger(const char* command) {
    shmem_barrier_all();
    if (shmem_my_pe() == shmem_n_pes() - 1) {
        require(system(command) == 0, "the network can be cut");
        shmem_long_g(&counter, 1);
        require(false, "the cut stops a get");
    }
    shmem_barrier_all();
}

int main(int argc, char** argv) {
    shmem_init();
    long* heap_block = shmem_calloc(block_length, sizeof(long));
    require(heap_block != NULL, "the heap has room");
    blocks[heap] = heap_block;
    blocks[statics] = static_block;
    blocks[window] = malloc(sizeof static_block);
    blocks[local] = shmemx_malloc_local(sizeof static_block);
    local_offset = shmemx_offset_of(blocks[local]);
    shmemx_window_t handle;
    require(shmemx_window_create(SHMEM_TEAM_WORLD, blocks[window], sizeof static_block, &handle) == 0,
            "a window can be created");
    if (argc == 4 && strcmp(argv[1], "traffic") == 0) {
        traffic(heap_block, argv[2], argv[3]);
    } else if (argc == 3 && strcmp(argv[1], "cut") == 0) {
        cut(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "stranger") == 0) {
        stranger(argv[2]);
    } else if (argc == 3 && strcmp(argv[1], "reuse") == 0) {
        reuse(heap_block, strcmp(argv[2], "cached") == 0);
    } else if (argc == 2 && strcmp(argv[1], "unpinned") == 0) {
        unpinned();
    } else if (argc == 2 && strcmp(argv[1], "stopped") == 0) {
        stopped_target(heap_block);
    } else {
        require(argc == 2 && strcmp(argv[1], "killed") == 0, "the arguments name a scenario");
        if (shmem_my_pe() == shmem_n_pes() - 1) {
            raise(SIGKILL);
        }
        shmem_barrier_all();
    }
    shmemx_window_destroy(handle);
    shmem_finalize();
    return 0;
}
