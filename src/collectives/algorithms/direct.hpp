// Short blocking collectives in a flat group, for which a task would cost as much as the exchange between
// cores.
//
// Each member posts its source, or where that is, and copies what it needs from the others. A function here
// returns false on all members, and leaves the work to the task, if some source is out of the others' reach.
#pragma once

#include "collectives/group.hpp"
#include "collectives/reduction.hpp"

namespace isoshmem {

/// Of a block.
constexpr std::size_t longest_direct_block = 32 * kib;

/// `dest` may be null on the root.
bool broadcast_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t size, int root);

/// Shares may differ unless `are_equal`. It declines long ones, and those on a GPU.
bool collect_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t size,
                      bool are_equal);

bool alltoall_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t block_size);

/// Every member reduces everything, so this is for two members or more, and at most longest_direct_block
/// bytes from all together.
bool reduce_directly(Group& group, std::byte* dest, const std::byte* source, std::size_t count,
                     const Reduction& reduction);

} // namespace isoshmem
