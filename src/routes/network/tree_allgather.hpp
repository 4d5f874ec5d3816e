// An allgather among all PEs for start-up, when they know nothing of each other but their addresses.
#pragma once

#include "routes/network/tagged_message.hpp"

namespace isoshmem {

/// Collective. `values` has one of `value_size` bytes for each PE, and this PE's is filled in. They go up a
/// binomial tree and down again, so a PE makes two connections on average, and none more than log2 of the
/// PEs. `poll` must poll the service worker.
void tree_allgather(TagMatcher& tagged, int my_pe, std::span<std::byte> values, std::size_t value_size,
                    const std::function<void(int awaited_pe)>& poll);

/// The same walk with no values, for a job whose launcher has no barrier.
void tree_barrier(TagMatcher& tagged, int my_pe, int n_pes, const std::function<void()>& progress);

/// Whether either of these sends to the other.
constexpr bool are_tree_neighbours(int one, int other) {
    const int child = std::max(one, other);
    return one != other && (child & (child - 1)) == std::min(one, other);
}

} // namespace isoshmem
