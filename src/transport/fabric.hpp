// This PE's UCX context, its registered segments, and what it knows of its peers' addresses and keys.
#pragma once

#include "heap/segments.hpp"
#include "job/launcher.hpp"
#include "transport/routes.hpp"
#include "transport/ucx.hpp"

#include <mutex>
#include <unordered_map>

namespace isoshmem {

/// The heap and the static data.
constexpr std::size_t registered_segments = 2;

/// All that is needed to reach a PE.
struct PeerCard {
    std::vector<std::byte> worker_address;
    std::array<std::uint64_t, registered_segments> bases{};
    std::array<std::vector<std::byte>, registered_segments> packed_keys;
};

class Fabric {
public:
    /// With `loopback_only`, no traffic leaves the machine unless the user's UCX settings say so.
    Fabric(Launcher& launcher, bool loopback_only);

    Worker create_worker() const;

    bool has_rdma_device() const { return has_rdma_device_; }
    NicReport examine(ucp_worker_h worker) const;

    /// Registers the heap and the static data, for good.
    void register_segments(const Segments& segments);

    /// Collective. Gives out this PE's keys, and the address of the worker that serves its peers.
    void publish(ucp_worker_h service);

    /// Fetched on first use and kept once for all channels. Thread-safe.
    const PeerCard& card_of(int pe);

    /// The registration that covers a local buffer, or null.
    ucp_mem_h registration_of(const void* buffer, std::size_t size) const;

private:
    struct Unmap {
        ucp_context_h context;
        void operator()(ucp_mem_h handle) const { ucx().mem_unmap(context, handle); }
    };

    struct Registration {
        std::unique_ptr<ucp_mem, Unmap> handle{nullptr, Unmap{nullptr}};
        std::span<std::byte> bytes;
    };

    Registration register_memory(std::span<std::byte> bytes) const;

    Launcher& launcher_;
    UcxContext context_;
    bool has_rdma_device_ = false;
    std::array<Registration, registered_segments> registrations_;
    Launcher::Round round_ = 0;
    std::mutex cards_mutex_;
    std::unordered_map<int, PeerCard> cards_;
};

} // namespace isoshmem
