// Cores and NUMA nodes, through hwloc. Placement is best effort: where it is refused, only speed suffers.
#pragma once

#include "job/machine.hpp"

#include <memory>
#include <span>
#include <thread>

struct hwloc_topology;

namespace isoshmem {

class Topology {
public:
    Topology();

    /// Puts the pages of this shared mapping on the NUMA nodes of this PE's CPUs, whoever touches them first.
    void keep_local(std::span<std::byte> memory) const;

    /// Binds the thread to those of `spare` that are nearest this PE. False if there are none.
    bool bind_nearby(std::thread& thread, const CpuSet& spare) const;

private:
    std::unique_ptr<hwloc_topology, void (*)(hwloc_topology*)> topology_;
};

} // namespace isoshmem
