// What /proc tells about the processes below this one.
#pragma once

#include <sys/types.h>

#include <vector>

namespace isoshmem::oshrun {

/// Makes this process the parent of every orphan below it, so that none can slip out of the tree.
void adopt_orphans();

/// Children, their children and so on. Empty if /proc is missing or shows another PID namespace.
std::vector<pid_t> descendants();

/// As waitpid for any child, without waiting. If a signal ended the child, this also removes the System V
/// segments that it made without a key and that nobody has attached: UCX has one for a moment as it starts.
pid_t reap_child(int& wait_status);

/// Kills and reaps every descendant, giving up on those that the kernel does not release within a second.
void kill_descendants();

enum class Disposition {
    handled, ///< caught or blocked
    ignored,
    unknown, ///< the default action, or sigwait, which looks the same
};

Disposition disposition_of(pid_t pid, int signal);

/// Whether a child has begun to exit. That shows before its sockets close, and so before any peer reacts.
bool is_exiting(pid_t pid);

} // namespace isoshmem::oshrun
