// Joining the job: the PEs find out who shares a node, map each other, and start the network if they need
// one.
#pragma once

#include "context/gpu_access.hpp"
#include "context/waiting.hpp"
#include "heap/node_memory.hpp"
#include "transport/network.hpp"
#include "transport/packet_pool.hpp"

namespace isoshmem {

struct Job {
    Settings settings;
    std::uint64_t id = 0; ///< random, and new at each init
    std::unique_ptr<Layout> layout;
    std::unique_ptr<NodeMemory> memory;
    std::unique_ptr<PacketPool> packets;
    std::unique_ptr<GpuAccess> gpu;
    std::unique_ptr<Network> network; ///< null in a job of one node
    AtomicPolicy atomics;
    WaitTerms wait_terms;
    CpuSet spare_cpus;         ///< those that the job was given and no PE was
    std::size_t heap_size = 0; ///< what the program can allocate; under SHMEM_CHECK the segment is larger
    std::size_t huge_page_budget = 0;
    bool statics_mapped = true;       ///< those of every PE of this node
    bool some_pe_has_threads = false; ///< SHMEM_THREAD_MULTIPLE

    const Segments& segments() const { return memory->segments(); }
    Registry* registry() const { return network ? network->registry() : nullptr; }
    bool pages_are_fixed() const { return network && network->nic_has_keys(); }
};

/// Collective.
Job join_job(bool multithreaded);

} // namespace isoshmem
