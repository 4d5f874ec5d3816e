// The hosts that a batch system has given to the job.
#pragma once

#include "oshrun/cluster/hosts.hpp"
#include "oshrun/environment.hpp"

namespace isoshmem::oshrun {

bool in_slurm_allocation(const Environment& inherited);
bool in_flux_allocation(const Environment& inherited);

/// Whether the batch system has a launcher, which knows the hosts by itself.
inline bool has_own_launcher(const Environment& inherited) {
    return in_slurm_allocation(inherited) || in_flux_allocation(inherited);
}

/// Those of PBS, LSF or Grid Engine, once each with their slots. Empty outside such a job. Throws Error.
std::vector<Host> allocated_hosts(const Environment& inherited);

} // namespace isoshmem::oshrun
