// The memory that a PE uses, as Linux accounts for it.
//
// `footprint idle_memory` does next to nothing between start and exit, so it also serves to time those.
#include "harness/job.h"
#include "harness/workload.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { UNQUIETED_ADDS = 10000000 };

static long* slots;

// Reads the line "FIELD N kB" of a file in /proc.
static long read_kibibytes(const char* path, const char* field) {
    FILE* file = fopen(path, "r");
    require(file != NULL, "open the memory accounts in /proc/self");
    long value = -1;
    char line[256];
    while (value < 0 && fgets(line, sizeof line, file)) {
        if (strncmp(line, field, strlen(field)) == 0) {
            value = strtol(line + strlen(field), NULL, 10);
        }
    }
    fclose(file);
    require(value >= 0, "find a field of the memory accounts in /proc/self");
    return value;
}

static void clear_slots(Trial trial) {
    (void)trial;
    memset(slots, 0, SLOTS * sizeof(long));
}

// Page tables count, because mapping every peer's heap costs nothing else.
static long private_memory(Trial trial) {
    (void)trial;
    return read_kibibytes("/proc/self/smaps_rollup", "Private_Clean:") +
           read_kibibytes("/proc/self/smaps_rollup", "Private_Dirty:") +
           read_kibibytes("/proc/self/status", "VmPTE:");
}

// The job works if each PE can write to the next.
static bool check_ring(Trial trial) {
    const int next = (shmem_my_pe() + 1) % shmem_n_pes();
    shmem_long_p(slots, pattern_at(trial, (size_t)next), next);
    shmem_barrier_all();
    return slots[0] == pattern_at(trial, (size_t)shmem_my_pe());
}

// Counts the peak, since a queue that grew may be gone again after the barrier.
static long growth_from_adds(Trial trial) {
    const long before = read_kibibytes("/proc/self/status", "VmRSS:");
    shmem_barrier_all();
    if (is_origin()) {
        const int pe = target_pe();
        for (long i = 0; i < trial.count; ++i) {
            shmem_long_atomic_add(&slots[slot_of(i)], 1, pe);
        }
    }
    shmem_barrier_all();
    return read_kibibytes("/proc/self/status", "VmHWM:") - before;
}

static bool check_adds(Trial trial) {
    long total = 0;
    for (size_t i = 0; i < SLOTS; ++i) {
        total += slots[i];
    }
    return total == (is_target() ? trial.count : 0);
}

static const Measurement measurements[] = {
    {"idle_memory", "private pages and page tables after start-up", 0, .kibibytes = private_memory,
     .check = check_ring},
    {"add_growth", "growth of resident memory during ten million adds with no quiet", 8,
     .prepare = clear_slots, .kibibytes = growth_from_adds, .count = UNQUIETED_ADDS, .check = check_adds},
    {0},
};

int main(int argc, char** argv) {
    shmem_init();
    slots = allocate_symmetric(SLOTS);
    const int status = job_main(argc, argv, measurements);
    shmem_finalize();
    return status;
}
