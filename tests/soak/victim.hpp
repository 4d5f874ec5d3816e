// Finding a process of our own job, and doing it harm.
#pragma once

#include "soak/trial.hpp"

#include <sys/types.h>

#include <vector>

namespace isoshmem::test::soak {

std::vector<pid_t> children_of(pid_t parent);

/// Waits for the trial's target to appear below oshrun. Empty if it has ended already, or oshrun ends first.
std::optional<pid_t> find_victim(const Trial& trial, pid_t oshrun);

/// Stops a process. False if it ended first; if true, it is certain to meet the next signal.
bool stop(pid_t pid);

/// Lowers the limit that the trial's shortage is about, to what the process uses now plus the allowance.
bool squeeze(const Trial& trial, pid_t pid);

} // namespace isoshmem::test::soak
