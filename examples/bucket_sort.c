// Sorts keys that are spread over all PEs. Each PE owns a range of values, its bucket; afterwards PE 0
// holds the smallest keys in order, PE 1 the next, and so on.
//
// Each PE groups its keys by bucket, and one uneven exchange delivers them all.
//
//     oshrun -n 4 bucket_sort [KEYS]
#include "example.h"

#include <shmemx.h>
#include <stdbool.h>

typedef uint32_t Key;
enum { KEY_BITS = 32, DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS };

typedef struct {
    Key* keys;
    size_t count;
} Keys;

// Equal ranges suit uniform keys. For skewed keys, choose the bounds from a sample instead.
static size_t bucket_of(Key key, size_t pes) {
    return (size_t)(((uint64_t)key * pes) >> KEY_BITS);
}

static Keys generate(size_t count) {
    const Keys input = {private_array(count, sizeof(Key)), count};
    const uint64_t first = (uint64_t)shmem_my_pe() * count;
    for (size_t i = 0; i < count; ++i) {
        input.keys[i] = (Key)random_at(first + i);
    }
    return input;
}

// Returns a copy of the keys in which those for PE p lie from starts[p] up to starts[p + 1].
static Key* group_by_bucket(Keys input, size_t pes, size_t* starts) {
    for (size_t i = 0; i < input.count; ++i) {
        ++starts[bucket_of(input.keys[i], pes)];
    }
    for (size_t pe = 1; pe <= pes; ++pe) {
        starts[pe] += starts[pe - 1];
    }
    // Each entry is now the end of its group, and filling the group backwards brings it to the start.
    Key* grouped = private_array(input.count, sizeof(Key));
    for (size_t i = 0; i < input.count; ++i) {
        grouped[--starts[bucket_of(input.keys[i], pes)]] = input.keys[i];
    }
    return grouped;
}

// Collective. Returns this PE's bucket, in no order.
static Keys exchange(Keys input) {
    const size_t pes = (size_t)shmem_n_pes();
    size_t* starts = private_array(pes + 1, sizeof(size_t));
    Key* grouped = group_by_bucket(input, pes, starts);

    // The bucket's size is the sum of what all PEs have for it.
    size_t* counts = private_array(pes, sizeof(size_t));
    size_t* ones = private_array(pes, sizeof(size_t));
    for (size_t pe = 0; pe < pes; ++pe) {
        counts[pe] = starts[pe + 1] - starts[pe];
        ones[pe] = 1;
    }
    Keys bucket;
    shmemx_size_sum_reduce_scatter(SHMEM_TEAM_WORLD, &bucket.count, counts, ones);
    bucket.keys = private_array(bucket.count, sizeof(Key));

    // The exchange also says how many keys came from each PE, and where they are. A sort does not care.
    size_t* received = private_array(2 * pes, sizeof(size_t));
    shmemx_uint32_alltoallv(SHMEM_TEAM_WORLD, bucket.keys, bucket.count, received, received + pes, grouped,
                            counts, starts);

    free(received);
    free(ones);
    free(counts);
    free(grouped);
    free(starts);
    return bucket;
}

// One stable pass of a radix sort.
static void sort_by_digit(Key* to, const Key* from, size_t count, int shift) {
    size_t starts[DIGITS + 1] = {0};
    for (size_t i = 0; i < count; ++i) {
        ++starts[(from[i] >> shift) % DIGITS + 1];
    }
    for (int digit = 1; digit < DIGITS; ++digit) {
        starts[digit] += starts[digit - 1];
    }
    for (size_t i = 0; i < count; ++i) {
        to[starts[(from[i] >> shift) % DIGITS]++] = from[i];
    }
}

static void sort_locally(Keys bucket) {
    Key* scratch = private_array(bucket.count, sizeof(Key));
    for (int shift = 0; shift < KEY_BITS; shift += 2 * DIGIT_BITS) {
        sort_by_digit(scratch, bucket.keys, bucket.count, shift);
        sort_by_digit(bucket.keys, scratch, bucket.count, shift + DIGIT_BITS);
    }
    free(scratch);
}

// Collective. Buckets ascend with the PE number, so it is enough that each is sorted and holds only its own.
static bool is_in_order(Keys bucket) {
    const size_t me = (size_t)shmem_my_pe();
    const size_t pes = (size_t)shmem_n_pes();
    static long misplaced;
    misplaced = 0;
    for (size_t i = 0; i < bucket.count; ++i) {
        misplaced += bucket_of(bucket.keys[i], pes) != me || (i > 0 && bucket.keys[i - 1] > bucket.keys[i]);
    }
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &misplaced, &misplaced, 1);
    return misplaced == 0;
}

// A sum of hashes ignores order, and changes if a key is lost, repeated or altered.
static uint64_t fingerprint(Keys keys) {
    uint64_t sum = 0;
    for (size_t i = 0; i < keys.count; ++i) {
        sum += random_at(keys.keys[i]);
    }
    return sum;
}

// Collective.
static bool is_permutation(Keys input, Keys output) {
    static uint64_t differences[2];
    differences[0] = output.count - input.count;
    differences[1] = fingerprint(output) - fingerprint(input);
    shmem_uint64_sum_reduce(SHMEM_TEAM_WORLD, differences, differences, 2);
    return differences[0] == 0 && differences[1] == 0;
}

int main(int argc, char** argv) {
    shmem_init();
    const int pes = shmem_n_pes();

    long count = (1L << 23) / pes;
    const Argument arguments[] = {
        {"KEYS", "keys that each PE starts with (default: an equal share of 2^23)", 1, 1L << 36, &count},
    };
    read_arguments(argc, argv, arguments, 1);

    const Keys input = generate((size_t)count);
    shmem_barrier_all();

    const double start = seconds_now();
    const Keys bucket = exchange(input);
    sort_locally(bucket);
    shmem_barrier_all();
    const double seconds = seconds_now() - start;

    const bool in_order = is_in_order(bucket);
    const bool permutation = is_permutation(input, bucket);
    if (shmem_my_pe() == 0) {
        printf("bucket_sort: %d PEs sorted %ld keys in %.3f s (%.1f million keys per second)\n", pes,
               count * pes, seconds, (double)(count * pes) / seconds / 1e6);
        printf("bucket_sort: %s\n", !in_order      ? "FAILED, the keys are out of order"
                                    : !permutation ? "FAILED, the keys are not those of the input"
                                                   : "verified");
    }
    free(bucket.keys);
    free(input.keys);
    shmem_finalize();
    return in_order && permutation ? 0 : 1;
}
