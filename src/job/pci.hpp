// Where PCI devices sit, through hwloc, and which of several a PE takes.
#pragma once

#include "job/machine.hpp"

#include <string>
#include <vector>

namespace isoshmem {

/// The CPUs of each part of the machine that holds a device, from the smallest part to the whole.
using Surroundings = std::vector<CpuSet>;

/// For each bus ID. A device that hwloc does not know is equally near to all CPUs.
std::vector<Surroundings> locate_devices(std::span<const std::string> bus_ids);

/// `pes` has the CPUs of the machine's PEs, up to the one that asks. Each in turn takes the least used of its
/// nearest devices. A pure function.
std::size_t nearest_device(std::span<const Surroundings> devices, std::span<const CpuSet> pes);

} // namespace isoshmem
