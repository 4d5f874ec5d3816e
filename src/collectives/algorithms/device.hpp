// The collectives that move data, when either buffer is in the device heap. Messages cannot carry that, so
// the members fetch with gets, and both buffers must be symmetric.
#pragma once

#include "collectives/messages.hpp"

namespace isoshmem {

Task broadcast_on_device(Group& group, Location dest, Location source, std::size_t size, int root,
                         bool writes_roots_dest);

/// `offsets` gives the start of each rank's share in dest.
Task collect_on_device(Group& group, std::byte* dest, const std::byte* source, BlockOffsets offsets);

Task alltoall_on_device(Group& group, Strided<std::byte*> dest, Strided<Location> source, Blocks elements);

} // namespace isoshmem
