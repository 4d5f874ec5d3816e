// Each PE's worker address and keys, published through the launcher and fetched on first use. Thread-safe.
#pragma once

#include "heap/segments.hpp"
#include "job/launcher.hpp"
#include "transport/ucx/registry.hpp"

#include <mutex>
#include <unordered_map>

namespace isoshmem {

struct PeerAddress {
    struct Region {
        std::uint64_t base = 0;
        std::vector<std::byte> packed_key;
    };

    std::vector<std::byte> worker;

    /// By segment: those that are writable at init, and for reading back the first page of the control
    /// segment. Windows and the device heap have keys of their own.
    std::vector<Region> regions;
};

class PeerAddresses {
public:
    explicit PeerAddresses(Launcher& launcher) : launcher_(launcher) {}

    /// For start-up: puts the address without any key. It can be looked up after the launcher's next fence.
    void put(std::span<const std::byte> worker) { put(worker, Segments(), nullptr); }

    /// Collective. Publishes it again, and with a registry registers the segments for the life of the job and
    /// adds their keys. `meanwhile` is as for Launcher::fence.
    void publish(std::span<const std::byte> worker, const Segments& segments, Registry* registry,
                 const std::function<void()>& meanwhile);

    /// May wait for the launcher, so no spin lock may be held. The result lasts as long as this object.
    const PeerAddress& of(int pe);

    /// For the watchdog: how many look-ups have ended, or nothing if none is under way.
    std::optional<std::uint64_t> current_look_up() const {
        const std::uint64_t ended = ended_;
        return started_ != ended ? std::optional(ended) : std::nullopt;
    }

private:
    void put(std::span<const std::byte> worker, const Segments& segments, Registry* registry);

    Launcher& launcher_;
    Launcher::Round round_ = 0;
    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<std::uint64_t> ended_ = 0;
    std::mutex mutex_;
    std::unordered_map<int, PeerAddress> known_;
};

} // namespace isoshmem
