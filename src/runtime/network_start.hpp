// Starts a job's network on sockets, and moves it to a faster fabric.
#pragma once

#include "runtime/job.hpp"
#include "runtime/pe_info.hpp"

namespace isoshmem {

/// It can carry tagged messages after the launcher's next fence.
void start_sockets(Job& job, Launcher& launcher, bool loopback_only);

/// Collective, after that fence. `cpus` is as for nearest_device.
void choose_fabric(Job& job, Launcher& launcher, std::span<const PeInfo> all, std::span<const CpuSet> cpus);

} // namespace isoshmem
