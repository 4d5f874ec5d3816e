// Chooses a job's fabric, and starts its network.
#pragma once

#include "runtime/job.hpp"
#include "runtime/pe_info.hpp"

namespace isoshmem {

/// It can carry tagged messages after the launcher's next fence.
void start_network(Job& job, Launcher& launcher, bool loopback_only);

/// Collective, after that fence. Moves the job to UCX if that has RDMA on every PE.
void move_to_rdma(Job& job, Launcher& launcher, std::span<const PeInfo> all);

} // namespace isoshmem
