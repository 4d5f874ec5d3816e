// The barrier of an allocation, which also checks that all PEs asked for the same.
#pragma once

#include "collectives/group.hpp"
#include "heap/symmetric_heap.hpp"

namespace isoshmem {

/// `kind` tells the barriers of one heap from those of the other, and from other collectives.
HeapBarrier heap_barrier(Group& world, Signature::Kind kind);

} // namespace isoshmem
