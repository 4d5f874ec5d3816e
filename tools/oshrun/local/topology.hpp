// The machine as hwloc sees it.
#pragma once

#include "oshrun/local/binding.hpp"

#include <hwloc.h>

#include <memory>

namespace isoshmem::oshrun {

class Topology {
public:
    /// Discovers cores and NUMA nodes only. Sets an environment variable, so no other thread may run yet.
    Topology();

    hwloc_topology_t handle() const { return handle_.get(); }

    /// The part of the machine that this process may run on. For Binding::socket it is cut into sockets, in
    /// place of NUMA nodes.
    Machine usable_machine(Binding binding = Binding::automatic) const;

private:
    std::unique_ptr<hwloc_topology, decltype(&hwloc_topology_destroy)> handle_{nullptr,
                                                                               hwloc_topology_destroy};
};

} // namespace isoshmem::oshrun
