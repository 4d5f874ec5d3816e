// Every PE adds to random words of all PEs, in steps that end with a barrier, as a graph code does at each
// level. It shows how much batching is left when a step's adds are divided among many targets.
//
// The counts of segments and connections cover the whole network namespace, the launcher included. They
// describe the job only if all its nodes are virtual and it has a namespace of its own.
#include "harness/workload.h"

#include <shmem.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORD_BITS = 12, WORDS = 1 << WORD_BITS, STEP_ADDS = 2000, TRIAL_ADDS = 8 * STEP_ADDS };

// Steps alternate between the heap and static data, which a library may reach in different ways.
static long static_table[WORDS];
static long* tables[2];

static long operand;
static long result;

// These two stand in for harness/job.h, whose gets would connect PE 0 to every other PE.
static long job_max(long value) {
    operand = value;
    shmem_sync_all(); // every PE has read the last result
    shmem_long_max_reduce(SHMEM_TEAM_WORLD, &result, &operand, 1);
    return result;
}

static long job_sum(long value) {
    operand = value;
    shmem_sync_all();
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &result, &operand, 1);
    return result;
}

// Linux gives TCP's counters as a line of names and a line of values.
static long tcp_counter(const char* name) {
    FILE* file = fopen("/proc/net/snmp", "r");
    require(file != NULL, "open /proc/net/snmp");
    char names[1024];
    char values[1024];
    bool found = false;
    while (!found && fgets(names, sizeof names, file) && fgets(values, sizeof values, file)) {
        found = strncmp(names, "Tcp:", strlen("Tcp:")) == 0;
    }
    fclose(file);
    const char* column = found ? strstr(names, name) : NULL;
    const char* value = values;
    for (const char* at = names; column && value && at < column; ++at) {
        if (*at == ' ') {
            value = strchr(value + 1, ' ');
        }
    }
    if (!column || !value) {
        fail_to("find a TCP counter in /proc/net/snmp");
    }
    return strtol(value, NULL, 10);
}

typedef struct {
    int pe;
    size_t word;
} Place;

static uint64_t first_state(Trial trial) {
    return (uint64_t)trial.stamp << 32 | (uint64_t)shmem_my_pe();
}

static Place next_place(uint64_t* state, int pes) {
    const size_t bits = next_random_index(state, 32);
    return (Place){.pe = (int)((bits >> WORD_BITS) % (size_t)pes), .word = bits % WORDS};
}

static void add_in_steps(Trial trial) {
    const int pes = shmem_n_pes();
    uint64_t state = first_state(trial);
    for (long done = 0; done < trial.count;) {
        long* table = tables[done / STEP_ADDS % 2];
        const long step_end = done + STEP_ADDS < trial.count ? done + STEP_ADDS : trial.count;
        for (; done < step_end; ++done) {
            const Place place = next_place(&state, pes);
            shmem_long_atomic_add(&table[place.word], 1, place.pe);
        }
        shmem_barrier_all();
    }
}

// Pays for connections and page faults in both tables.
static void warm_up(void) {
    static bool warm;
    if (!warm) {
        add_in_steps((Trial){.count = 2L * STEP_ADDS});
        warm = true;
    }
}

static void clear_tables(Trial trial) {
    (void)trial;
    memset(tables[0], 0, sizeof static_table);
    memset(tables[1], 0, sizeof static_table);
}

// Differs for every word of the job, so that an add that lands in the wrong place changes the sum.
static long weight_of(long table, Place place) {
    return (2L * place.pe + table) * WORDS + (long)place.word + 1;
}

static bool check_sum(Trial trial) {
    long balance = 0;
    uint64_t state = first_state(trial);
    for (long i = 0; i < trial.count; ++i) {
        balance += weight_of(i / STEP_ADDS % 2, next_place(&state, shmem_n_pes()));
    }
    for (long table = 0; table < 2; ++table) {
        for (size_t word = 0; word < WORDS; ++word) {
            balance -= tables[table][word] * weight_of(table, (Place){.pe = shmem_my_pe(), .word = word});
        }
    }
    return job_sum(balance) == 0;
}

static long count_remote_adds(Trial trial) {
    long remote = 0;
    uint64_t state = first_state(trial);
    for (long i = 0; i < trial.count; ++i) {
        const int pe = next_place(&state, shmem_n_pes()).pe;
        remote += shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, SHMEM_TEAM_SHARED) < 0;
    }
    return job_sum(remote);
}

// Divided among the adds of all PEs, which stays comparable when the PEs outnumber the cores.
static double time_adds(Trial trial) {
    const double start = now_ns();
    add_in_steps(trial);
    return (now_ns() - start) / shmem_n_pes();
}

static double adds_per_segment(Trial trial) {
    const long before = tcp_counter("OutSegs");
    shmem_barrier_all(); // no add leaves before PE 0 has read the counter
    add_in_steps(trial);
    const long segments = tcp_counter("OutSegs") - before;
    const long remote = count_remote_adds(trial);
    return segments > 0 ? (double)remote / (double)segments : 0;
}

// Both ends of each connection are in this namespace.
static double open_connections(Trial trial) {
    add_in_steps(trial);
    return (double)tcp_counter("CurrEstab") / 2;
}

static const Measurement measurements[] = {
    {"spread_add", "the job's time for each shmem_long_atomic_add to a random PE", 8, .set_up = warm_up,
     .prepare = clear_tables, .nanoseconds = time_adds, .count = TRIAL_ADDS, .check = check_sum},
    {"adds_per_segment", "adds to other nodes for each TCP segment sent", 8, .set_up = warm_up,
     .prepare = clear_tables, .tally = adds_per_segment, .count = TRIAL_ADDS, .check = check_sum},
    {"connections", "TCP connections that are open after the adds", 8, .set_up = warm_up,
     .prepare = clear_tables, .tally = open_connections, .count = TRIAL_ADDS / 4, .check = check_sum},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    tables[0] = shmem_calloc(WORDS, sizeof(long));
    tables[1] = static_table;
    require(tables[0] != NULL, "allocate symmetric memory");
    const Group job = {
        .rank = shmem_my_pe(), .size = shmem_n_pes(), .barrier = shmem_barrier_all, .max = job_max};
    const int status = measure_main(argc, argv, &job, measurements);
    shmem_finalize();
    return status;
}
