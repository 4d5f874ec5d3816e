// Put and get on a mate's memory that is not mapped: the kernel copies, or where it refuses, the mate does.
#pragma once

#include "rma/transfer.hpp"

namespace isoshmem {

/// The source is free on return.
void put_to_mate(Context& context, Strided<Location> dest, Strided<const std::byte*> source, Blocks blocks,
                 int pe);

/// The data is there on return.
void get_from_mate(Context& context, Strided<std::byte*> dest, Strided<Location> source, Blocks blocks,
                   int pe);

} // namespace isoshmem
