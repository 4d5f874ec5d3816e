// Chooses the size of a Bloom filter.
#pragma once

#include <cmath>
#include <numbers>

namespace shmem::detail {

/// A key sets `bits` bits in each of `probes` words, so an operation is that many atomics and not one for
/// each bit. Words fill unevenly, which costs memory, and more probes make up for it.
struct bloom_shape {
    static constexpr int most_probes = 8;
    static constexpr int most_bits = 8;

    int probes = 1;
    int bits = 1;
    double words_per_key = 0;

    /// The fewest probes that need at most half as much memory again as an ideal Bloom filter.
    static bloom_shape for_rate(double false_positives);

private:
    /// That a stranger's bits are all set in a word which a Poisson number of keys, `load` on average, hit.
    static double chance_in_word(int bits, double load);

    static double highest_load(int bits, double allowed);
};

} // namespace shmem::detail
