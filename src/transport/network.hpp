// Everything a PE has on the network, in the order in which it is set up and taken down. A job whose PEs all
// map each other has none of it.
#pragma once

#include "job/layout.hpp"
#include "transport/agent.hpp"
#include "transport/am_server.hpp"

namespace isoshmem {

class Network {
public:
    /// Starts UCX. `job` is a random number that the PEs share.
    Network(Launcher& launcher, const Settings& settings, std::uint64_t job, bool loopback_only);

    NicReport examine() const;

    /// Collective. Registers the segments and the packets, exchanges addresses and keys, and starts the
    /// watchdog and the agent.
    void open(const Segments& segments, std::span<std::byte> packets, const Layout& layout,
              bool atomics_by_nic, const Topology& topology, const CpuSet& spare_cpus);

    /// Collective. All operations must be complete.
    void close();

    /// After close, in place of destruction at exit. UCX's own thread serves a worker's sockets, and UCX's
    /// destructor frees that thread's tables without stopping it.
    void retire();

    /// The channel that peers connect to. The default context sends on it too.
    Channel& service() { return service_; }
    ChannelPool& channels() { return channels_; }
    Agent& agent() { return *agent_; }
    const NetworkTerms& terms() const { return terms_; }
    const Fabric& fabric() const { return fabric_; }
    am::Server& server() { return *server_; }

    /// Whether a NIC may hold keys for pages of the heap, which must then stay in place. On the am route too,
    /// UCX registers what a long message touches.
    bool nic_has_keys() const { return fabric_.has_rdma_device(); }

    /// Null if no transfer can use a registration.
    Registry* registry() { return registers_memory() ? &fabric_.registry() : nullptr; }

private:
    bool registers_memory() const { return terms_.settings.transport != TransportChoice::am; }

    Launcher& launcher_;
    NetworkTerms terms_;
    Fabric fabric_;
    Doorbell doorbell_;
    std::unique_ptr<am::Server> server_; ///< outlives the worker that calls it
    ChannelPool channels_;
    Channel& service_;

    std::unique_ptr<Agent> agent_;
};

} // namespace isoshmem
