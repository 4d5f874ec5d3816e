// GUPS, giga-updates per second: every PE adds to random words of a table that is spread over all PEs.
// The pattern behind histograms, hash tables and graph algorithms.
//
//     oshrun -n 4 gups [LOG2_WORDS] [UPDATES]
#include "example.h"

typedef struct {
    uint64_t* words; // this PE's part, a power of two long
    uint64_t index_mask;
    uint64_t pes;
} Table;

// An update adds a random number at the place that the number names: the high half picks the PE, and
// the low bits the word.
static int owner_of(Table table, uint64_t number) {
    return (int)(((number >> 32) * table.pes) >> 32);
}

// The PEs take turns through one sequence of random numbers, so that together they use a prefix of it.
static void update(Table table, long updates) {
    const uint64_t end = (uint64_t)updates * table.pes;
    for (uint64_t i = (uint64_t)shmem_my_pe(); i < end; i += table.pes) {
        const uint64_t number = random_at(i);
        shmem_uint64_atomic_add(&table.words[number & table.index_mask], number, owner_of(table, number));
    }
    shmem_barrier_all(); // completes the updates
}

// Replays every PE's updates with no communication, and subtracts those that belong here. An update that
// was lost, repeated or misplaced leaves a word that is not zero.
static long count_wrong_words(Table table, long updates) {
    const int me = shmem_my_pe();
    for (uint64_t i = 0; i < (uint64_t)updates * table.pes; ++i) {
        const uint64_t number = random_at(i);
        table.words[number & table.index_mask] -= owner_of(table, number) == me ? number : 0;
    }
    long wrong = 0;
    for (uint64_t i = 0; i <= table.index_mask; ++i) {
        wrong += table.words[i] != 0;
    }
    return wrong;
}

int main(int argc, char** argv) {
    shmem_init();
    const int pes = shmem_n_pes();

    long log2_words = 21;
    long updates = (1L << 25) / pes;
    const Argument arguments[] = {
        {"LOG2_WORDS", "each PE holds 2^LOG2_WORDS 8-byte words (default 21: 16 MiB)", 0, 32, &log2_words},
        {"UPDATES", "updates made by each PE (default: an equal share of 2^25)", 1, 1L << 40, &updates},
    };
    read_arguments(argc, argv, arguments, 2);

    const size_t words = (size_t)1 << log2_words;
    const Table table = {symmetric_array(words, sizeof(uint64_t)), words - 1, (uint64_t)pes};

    // Touch this PE's pages now, so that the kernel does not allocate them on the clock.
    memset(table.words, 0, words * sizeof(uint64_t));
    shmem_barrier_all();

    const double start = seconds_now();
    update(table, updates);
    const double seconds = seconds_now() - start;

    static long wrong;
    wrong = count_wrong_words(table, updates);
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &wrong, &wrong, 1);

    if (shmem_my_pe() == 0) {
        const double total = (double)updates * pes;
        printf("gups: %d PEs made %.0f updates to a table of %g MiB in %.3f s\n", pes, total,
               (double)(words * sizeof(uint64_t)) * pes / (1 << 20), seconds);
        printf("gups: %.4f GUPS (%.1f million updates per second)\n", total / seconds / 1e9,
               total / seconds / 1e6);
        if (wrong == 0) {
            printf("gups: verified\n");
        } else {
            printf("gups: FAILED, %ld words are wrong\n", wrong);
        }
    }
    shmem_free(table.words);
    shmem_finalize();
    return wrong == 0 ? 0 : 1;
}
