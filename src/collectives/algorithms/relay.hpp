// An alltoall of short blocks between nodes: the leaders relay them by Bruck's algorithm.
#pragma once

#include "collectives/group.hpp"

namespace isoshmem {

/// Relaying sends each block log(node groups) / 2 times, which pays while a message's latency dwarfs its
/// size.
bool relaying_pays(const Group& group, std::size_t block_size);

/// Replaces the block for each member with the block from it.
Task relay_alltoall(Group& group, std::span<std::byte> blocks);

} // namespace isoshmem
