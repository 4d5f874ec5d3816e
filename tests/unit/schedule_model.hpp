// Plays out collective schedules for all ranks in one process. Compiled with optimisation, unlike the tests.
#pragma once

#include <string>

namespace isoshmem::test {

enum class Algorithm {
    short_reduce,
    long_reduce,
    allgather,
    short_broadcast,
    long_broadcast,
    scan,
    alltoall
};

/// The first fault found, or nothing: a deadlock when sends wait for their receives, a message that differs
/// at its two ends, too many steps, too much data, or a wrong result. Every `block_step`-th block is
/// followed.
std::string find_fault(Algorithm algorithm, int size, int root, int block_step);

} // namespace isoshmem::test
