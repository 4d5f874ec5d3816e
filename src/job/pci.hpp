// Where PCI devices sit, through hwloc.
#pragma once

#include "job/machine.hpp"

#include <string>
#include <vector>

namespace isoshmem {

/// For each bus ID, the CPUs that are next to that device: all of them, if hwloc does not know it.
std::vector<CpuSet> cpus_next_to(std::span<const std::string> bus_ids);

} // namespace isoshmem
