// The PEs of the job, each with a target on another node if there is one, and their symmetric memory.
#pragma once

#include <shmemx.h>

#include <chrono>
#include <cstdint>

namespace isoshmem::oshverify {

using Clock = std::chrono::steady_clock;

struct Job {
    /// The words of the longest transfer.
    static constexpr std::size_t block_words = std::size_t{1} << 17;

    int me = shmem_my_pe();
    int n_pes = shmem_n_pes();
    int nodes = 1;
    int shift = 1; ///< from each PE to its target
    long* block = nullptr;

    int target() const { return (me + shift) % n_pes; }
    int source() const { return (me + n_pes - shift % n_pes) % n_pes; }
};

/// Collective.
inline long sum_of_all(long mine) {
    static long term;
    static long sum;
    term = mine;
    shmem_long_sum_reduce(SHMEM_TEAM_WORLD, &sum, &term, 1);
    const long result = sum;
    shmem_sync_all();
    return result;
}

} // namespace isoshmem::oshverify
