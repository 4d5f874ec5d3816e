// Running a job on this machine.
#pragma once

#include "oshrun/cli/options.hpp"
#include "oshrun/environment.hpp"

#include <string>

namespace isoshmem::oshrun {

/// Starts the PEs from `files`, which has one for each program, sees them to their end and returns the job's
/// status.
int run_job(const Options& options, const std::vector<std::string>& files, const Environment& environment);

} // namespace isoshmem::oshrun
