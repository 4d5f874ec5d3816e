// This PE's UCX context, its registered segments, and what it knows of its peers' addresses and keys.
#pragma once

#include "device/policy.hpp"
#include "heap/segments.hpp"
#include "job/launcher.hpp"
#include "transport/registry.hpp"
#include "transport/routes.hpp"

#include <mutex>
#include <unordered_map>

namespace isoshmem {

/// The heap, the static data and the local area. Windows and the device heap have keys of their own.
constexpr std::size_t registered_segments = 3;

/// All that is needed to reach a PE.
struct PeerCard {
    std::vector<std::byte> worker_address;
    std::array<std::uint64_t, registered_segments> bases{};
    std::array<std::vector<std::byte>, registered_segments> packed_keys;
};

class Fabric {
public:
    /// With `loopback_only`, no traffic leaves the machine unless the user's UCX settings say so.
    Fabric(Launcher& launcher, const Settings& settings, bool loopback_only);

    Worker create_worker() const;

    bool has_rdma_device() const { return has_rdma_device_; }
    NicReport examine(ucp_worker_h worker) const;

    /// Fills in what UCX has to say.
    void examine(device::GpuDirectFacts& facts) const;

    /// Registering device memory succeeds even if no NIC takes it. The GPU's context must be current.
    bool nic_registers_device_memory() const;

    Registry& registry() { return registry_; }

    /// Collective. Gives out the address of the worker that serves this PE's peers, and `with_keys` registers
    /// the segments for good and gives out their keys.
    void publish(ucp_worker_h service, const Segments& segments, bool with_keys);

    /// Known from publish on.
    const Segments& segments() const { return *segments_; }

    /// Fetched on first use and kept once for all channels. Thread-safe.
    const PeerCard& card_of(int pe);

private:
    std::string describe() const;

    Launcher& launcher_;
    UcxContext context_;
    bool has_rdma_device_;
    Registry registry_;
    const Segments* segments_ = nullptr;
    Launcher::Round round_ = 0;
    std::mutex cards_mutex_;
    std::unordered_map<int, PeerCard> cards_;
};

} // namespace isoshmem
