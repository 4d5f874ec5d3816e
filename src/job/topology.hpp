// Cores and NUMA nodes, through hwloc. Placement is best effort: where it is refused, only speed suffers.
#pragma once

#include "job/machine.hpp"

#include <memory>
#include <span>
#include <thread>

struct hwloc_topology;

namespace isoshmem {

/// How a PE's CPUs compare with those of the other PEs of its machine.
struct CpuShare {
    bool oversubscribed = false; ///< more PEs run on them than there are CPUs
    CpuSet spare;                ///< the CPUs that the job was given and no PE was
};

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
