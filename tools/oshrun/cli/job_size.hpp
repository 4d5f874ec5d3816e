// How many PEs a job has, when -n is left out or -N limits it.
#pragma once

#include "oshrun/cluster/placement.hpp"
#include "oshrun/environment.hpp"

namespace isoshmem::oshrun {

/// For a job on this machine. The default is a PE for each core of `machine`. Throws Error.
int size_of_local_job(const Options& options, const Machine& machine);

/// For a job that another launcher starts. The default is a PE for each slot of `hosts` or, if there are
/// none, of the Slurm allocation. Throws Error.
int size_of_cluster_job(const Options& options, const std::vector<Host>& hosts, const Environment& inherited);

} // namespace isoshmem::oshrun
