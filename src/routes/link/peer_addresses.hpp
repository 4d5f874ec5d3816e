// Each PE's address and keys. They come from the launcher on first use, unless all were gathered at init.
// Thread-safe.
#pragma once

#include "fabric/fabric.hpp"
#include "heap/segments.hpp"
#include "job/launcher.hpp"

#include <mutex>
#include <unordered_map>

namespace isoshmem {

struct PeerAddress {
    struct Region {
        std::uint64_t base = 0;
        std::vector<std::byte> packed_key;
    };

    std::vector<std::byte> worker;

    /// By segment: those that are writable at init. Windows and the device heap have keys of their own.
    std::vector<Region> regions{};

    /// With a registry, registers the segments for the life of the job and adds their keys.
    static std::vector<std::byte> pack(fabric::Bytes worker, const Segments& segments, Registry* registry);
};

class PeerAddresses {
public:
    explicit PeerAddresses(Launcher& launcher) : launcher_(launcher) {}

    /// Others can look it up after the launcher's next fence. This PE forgets what it knew of them.
    void put(fabric::Bytes packed);

    /// In place of that: every PE's, each padded with zeros to one size.
    void set_all(std::vector<std::byte> packed);

    /// May wait for the launcher, so no spin lock may be held. The result lasts until the next of the above.
    const PeerAddress& of(int pe);

    /// For the watchdog: how many look-ups have ended, or nothing if none is under way.
    std::optional<std::uint64_t> current_look_up() const {
        const std::uint64_t ended = ended_;
        return started_ != ended ? std::optional(ended) : std::nullopt;
    }

private:
    Launcher& launcher_;
    Launcher::Round round_ = 0;
    std::vector<std::byte> all_;
    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<std::uint64_t> ended_ = 0;
    std::mutex mutex_;
    std::unordered_map<int, PeerAddress> known_;
};

} // namespace isoshmem
