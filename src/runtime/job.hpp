// Joining the job: the PEs find out who shares a node, map each other, and start the network if they need
// one.
#pragma once

#include "atomics/policy.hpp"
#include "heap/heap_size.hpp"
#include "liveness/watchdog.hpp"
#include "routes/table/routes.hpp"

namespace isoshmem {

struct Job {
    Settings settings;
    std::unique_ptr<Layout> layout;
    std::unique_ptr<NodeMemory> memory;
    std::unique_ptr<Routes> routes;
    Transport* transport = nullptr; ///< a part of those
    std::unique_ptr<Watchdog> watchdog;
    bool loopback_only = false; ///< all its nodes are on one machine
    std::string network_description = "none, because the job is on one node"; ///< for shmemx_network
    AtomicPolicy atomics;
    std::set<pid_t> foreign_threads; ///< those of PMIx and the fabric
    std::size_t heap_size = 0; ///< what the program can allocate; under SHMEM_CHECK the segment is larger
    HugePageRule huge_pages{};
    bool statics_mapped = true;       ///< those of every PE of this node
    bool some_pe_has_threads = false; ///< SHMEM_THREAD_MULTIPLE

    const Segments& segments() const { return memory->segments(); }

    /// Null in a job of one node.
    Network* network() const { return routes->network.get(); }
    Registry* registry() const { return network() != nullptr ? network()->registry() : nullptr; }

    /// Whether a NIC may hold keys for pages of the heap, which must then stay in place. On the am route too,
    /// the fabric registers what a long message touches.
    bool pages_are_fixed() const {
        return network() != nullptr && network()->fabric().capabilities.registers_buffers;
    }
};

/// Collective.
Job join_job(bool multithreaded);

} // namespace isoshmem
