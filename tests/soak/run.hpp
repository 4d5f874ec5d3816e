// Carries out a trial.
#pragma once

#include "soak/judge.hpp"

namespace isoshmem::test::soak {

/// Once in a process. `cgroup` is the parent of the one that a trial may need.
Evidence run_trial(const Trial& trial, const std::string& cgroup);

} // namespace isoshmem::test::soak
