// An allgather among all PEs for start-up, when they know nothing of each other but their addresses.
#pragma once

#include "transport/network/channel.hpp"

namespace isoshmem {

/// Collective. `values` has one of `value_size` bytes for each PE, and this PE's is filled in. They go up a
/// binomial tree and down again, so a PE makes two connections on average, and none more than log2 of the
/// PEs.
void tree_allgather(Channel& service, int my_pe, std::span<std::byte> values, std::size_t value_size,
                    std::atomic<int>& awaited_pe);

} // namespace isoshmem
