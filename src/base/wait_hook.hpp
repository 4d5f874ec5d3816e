// Lets a layer above the API take its messages while its thread waits for other PEs in any routine.
#pragma once

#include "base/call.hpp"

#include <utility>

namespace isoshmem {

/// Set by shmemx_set_wait_hook. It gives nonzero if it has done something.
inline thread_local int (*wait_hook)() = nullptr;

/// For a thread that waits for another PE's program, and holds no lock of the library.
inline bool run_wait_hook() {
    const auto hook = std::exchange(wait_hook, nullptr); // its own calls may wait too
    if (hook == nullptr) {
        return false;
    }
    const Call waiting = current_call;
    const bool has_worked = hook() != 0;
    current_call = waiting;
    wait_hook = hook;
    return has_worked;
}

} // namespace isoshmem
