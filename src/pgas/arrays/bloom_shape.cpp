#include <shmem/detail/arrays/bloom_shape.hpp>

namespace shmem::detail {

auto bloom_shape::for_rate(double false_positives) -> bloom_shape {
    const double ideal_words = -std::log(false_positives) / (std::numbers::ln2 * std::numbers::ln2) / 64;
    bloom_shape best{1, 1, HUGE_VAL};
    for (int probes = 1; probes <= most_probes && best.words_per_key > 1.5 * ideal_words; ++probes) {
        // The margin covers what chance_in_word neglects: how the number of set bits varies.
        const double allowed = 0.8 * std::pow(false_positives, 1.0 / probes);
        for (int bits = 1; bits <= most_bits; ++bits) {
            if (const double words = probes / highest_load(bits, allowed); words < best.words_per_key) {
                best = {probes, bits, words};
            }
        }
    }
    return best;
}

auto bloom_shape::chance_in_word(int bits, double load) -> double {
    const double missed_by_key = std::pow(63.0 / 64, bits);
    double chance = 0;
    double weight = std::exp(-load);
    double clear = 1;
    for (int keys = 1; keys < 2 * load + 30; ++keys) {
        weight *= load / keys;
        clear *= missed_by_key;
        chance += weight * std::pow(1 - clear, bits);
    }
    return chance;
}

auto bloom_shape::highest_load(int bits, double allowed) -> double {
    double low = 1e-9;
    double high = 128;
    while (high > 1.01 * low) {
        const double middle = std::sqrt(low * high);
        (chance_in_word(bits, middle) <= allowed ? low : high) = middle;
    }
    return low;
}

} // namespace shmem::detail
