// The PEs' last meeting, and telling a program that just omits finalize from a PE that left while it was
// needed.
#pragma once

#include "runtime/runtime.hpp"

namespace isoshmem {

enum class Departure {
    finalize,  ///< the program called shmem_finalize
    exit,      ///< it is exiting with status 0 and has not
    start_pes, ///< either, in a program that began with start_pes and so may do as it likes
};

/// Collective. Completes all traffic, waits for every PE, and closes the network. A PE that is exiting
/// watches the others meanwhile, and ends the job if they are waiting for something that can no longer
/// happen.
void depart(Runtime& runtime, Departure departure);

} // namespace isoshmem
