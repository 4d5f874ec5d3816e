// Running a job on this machine.
#pragma once

#include "oshrun/cli/options.hpp"
#include "oshrun/environment.hpp"

#include <string>

namespace isoshmem::oshrun {

/// Starts the PEs from the file `program`, sees them to their end and returns the job's status.
int run_job(const Options& options, const std::string& program, const Environment& environment);

} // namespace isoshmem::oshrun
