#include "workload.h"

void fill_pattern(long* data, size_t longs, Trial trial) {
    for (size_t i = 0; i < longs; ++i) {
        data[i] = pattern_at(trial, i);
    }
}

bool holds_pattern(const long* data, size_t longs, size_t stride, Trial trial) {
    long differences = 0;
    for (size_t i = 0; i < longs; ++i) {
        differences |= data[i * stride] ^ pattern_at(trial, i);
    }
    return differences == 0;
}

bool holds_stream(const long* slots, Trial trial) {
    return holds_pattern(slots, trial.count < SLOTS ? (size_t)trial.count : SLOTS, 1, trial);
}

unsigned long sum_below(long count) {
    const unsigned long n = (unsigned long)count;
    return n % 2 == 0 ? n / 2 * (n - 1) : (n - 1) / 2 * n;
}

unsigned long stream_sum(Trial trial) {
    const unsigned long laps = (unsigned long)(trial.count / SLOTS);
    return (unsigned long)(trial.count * trial.stamp) + laps * sum_below(SLOTS) +
           sum_below(trial.count % SLOTS);
}

bool undo_random_adds(long* table, int bits, Trial trial) {
    uint64_t state = (uint64_t)trial.stamp;
    for (long i = 0; i < trial.count; ++i) {
        --table[next_random_index(&state, bits)];
    }
    long remains = 0;
    for (size_t i = 0; i < (size_t)1 << bits; ++i) {
        remains |= table[i];
    }
    return remains == 0;
}
