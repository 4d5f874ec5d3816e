// The PEs' last barrier, which tells a program that just omits finalize from a PE that left while it was
// needed.
#pragma once

#include "collectives/group.hpp"
#include "liveness/stall_detector.hpp"

namespace isoshmem {

enum class Departure {
    finalize,  ///< the program called shmem_finalize
    exit,      ///< it is exiting with status 0 and has not
    start_pes, ///< either, in a program that began with start_pes and so may do as it likes
};

/// Collective. Waits for every PE, and then stops the detector. A PE that is exiting ends the job if the
/// others are waiting for something that can no longer happen.
void await_departure_of_all(Group& everyone, Departure departure, StallDetector& stalls);

} // namespace isoshmem
