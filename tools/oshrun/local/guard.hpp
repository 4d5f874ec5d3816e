// oshrun is two processes, so that either can clean up when the other is killed.
//
// The one that the user started is the guard. It passes signals on to its child, the supervisor, which
// runs the job. If the guard dies, the supervisor ends the job as on SIGTERM. If the supervisor dies,
// the guard inherits the job's processes and kills them.
#pragma once

#include "oshrun/local/shared_outcome.hpp"

#include <sys/types.h>

#include <csignal>
#include <functional>
#include <string>

namespace isoshmem::oshrun {

/// The value with which the guard passes on a signal that a key has sent to the whole process group.
inline constexpr int from_terminal = 1;

/// What the supervisor gets from the guard.
struct Charge {
    pid_t guard;
    sigset_t signals;      ///< Blocked, for the supervisor to read: SIGCHLD and those passed on.
    std::string directory; ///< Private and temporary; removed however the job ends.
    SharedOutcome& outcome;
};

/// Kills what is left of the job, removes its directory and exits at once, whatever other threads are doing.
[[noreturn]] void leave(const Charge& charge, int status);

/// Runs `supervise`, which must end by leave() or by throwing, in a child. Returns its status, or dies
/// of SIGINT if that ended the job.
int run_guarded(const std::function<void(const Charge&)>& supervise);

} // namespace isoshmem::oshrun
