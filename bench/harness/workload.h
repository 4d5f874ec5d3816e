// Sizes, data and expected results. A library and its floor take them from here, so they do the same work.
#pragma once

#include "measure.h"

#include <stdint.h>

enum {
    PAGE_BYTES = 4096,
    SWEEP_MAX_BYTES = 64 << 20,
    WINDOW_BYTES = 1 << 20,
    SLOTS = 512, // streams of small operations cycle over this many longs, which stay in the L1 cache
    STRIDED_ELEMENTS = 1024,
    STRIDE = 2, // of the destination, in elements; the source is contiguous
    TABLE_BITS = 23,
    TABLE_LONGS = 1 << TABLE_BITS, // 64 MiB
    LARGE_TABLE_BITS = 27,         // 1 GiB
    STREAM_WINDOW = 64,            // non-blocking puts between two quiets
};

static inline size_t slot_of(long operation) {
    return (size_t)operation % SLOTS;
}

// A trial's data is stamp, stamp + 1, ...
static inline long pattern_at(Trial trial, size_t index) {
    return trial.stamp + (long)index;
}

void fill_pattern(long* data, size_t longs, Trial trial);
bool holds_pattern(const long* data, size_t longs, size_t stride, Trial trial);

// Whether `slots` shows a stream of trial.count writes of the pattern.
bool holds_stream(const long* slots, Trial trial);

// The sum of a stream of trial.count reads of the pattern.
unsigned long stream_sum(Trial trial);

// 0 + 1 + ... + (count - 1), modulo 2^64: the sum of what `count` fetch-and-increments return.
unsigned long sum_below(long count);

// Advances a linear congruential generator and returns its highest `bits`.
static inline size_t next_random_index(uint64_t* state, int bits) {
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (size_t)(*state >> (64 - bits));
}

// Takes back the trial's random increments, and returns whether that leaves the whole table zero.
bool undo_random_adds(long* table, int bits, Trial trial);
