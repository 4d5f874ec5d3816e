// The memory that this PE has registered with its fabric. Thread-safe.
#pragma once

#include "base/settings.hpp"

#include <atomic>
#include <map>
#include <memory>
#include <shared_mutex>
#include <span>
#include <vector>

namespace isoshmem {

class Registry {
public:
    /// Keeps a range registered.
    struct Registration {
        std::span<std::byte> bytes{};
        std::vector<std::byte> packed_key{};
        std::shared_ptr<void> handle{}; ///< the back end's
    };

    virtual ~Registry() = default;

    /// Whether registering commits memory: an untouched page comes in unless the NIC pages on demand.
    bool pins() const { return pins_; }

    /// Whether memory should be mapped by the NIC before its first use, which would otherwise take a page
    /// fault.
    bool prefetches() const { return prefetches_; }

    /// For the life of the job, and before any transfer. Returns the packed key. Both throw an Error that
    /// names the remedy. Memory that is not in use yet is left for prefetch to map block by block.
    std::vector<std::byte> add_for_good(std::span<std::byte> bytes, bool is_in_use);

    /// For device memory, the GPU's context must be current.
    Registration add(std::span<std::byte> bytes, bool is_on_device = false);

    /// Transfers that start from now on do not use it. It may go when the earlier ones are complete.
    void withdraw(const Registration& registration);

    /// The handle of a registration that covers a local buffer, or null. It never blocks.
    void* handle_for(const void* buffer, std::size_t size) const;

    /// Has a NIC that pages on demand map registered memory now.
    void prefetch(std::span<std::byte> bytes) const;

    std::uint64_t registrations_made() const { return made_; }

    /// The regions that the fabric has registered by itself, and keeps.
    virtual std::uint64_t cached_registrations() const { return 0; }

protected:
    /// For the end of a back end's constructor.
    void find_out_pinning(const Settings& settings, bool has_rdma_nic, bool needs_backing = false);

    /// Gives no handle if the NIC refuses, and `reason` then says why.
    virtual Registration map(std::span<std::byte> bytes, bool is_on_device, std::string& reason) const = 0;
    virtual void advise(std::span<std::byte> /*bytes*/, void* /*handle*/) const {}

private:
    struct Entry {
        std::span<std::byte> bytes;
        void* handle;
    };

    Registration make(std::span<std::byte> bytes, bool is_on_device, bool is_in_use);

    bool pins_ = false;
    bool prefetches_ = false;
    std::vector<Registration> for_good_;
    std::atomic<std::uint64_t> made_ = 0;
    std::atomic<bool> any_added_ = false;
    mutable std::shared_mutex mutex_;
    std::multimap<const void*, Entry> added_;
};

} // namespace isoshmem
