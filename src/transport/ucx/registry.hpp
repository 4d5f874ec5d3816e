// The memory that this PE has registered with UCX. Thread-safe.
#pragma once

#include "base/settings.hpp"
#include "transport/ucx/library.hpp"

#include <atomic>
#include <map>
#include <shared_mutex>
#include <span>
#include <vector>

namespace isoshmem {

class Registry {
public:
    /// Keeps a range registered.
    class Registration {
    public:
        std::span<std::byte> bytes() const { return bytes_; }

        /// Empty if nothing is registered.
        std::vector<std::byte> packed_key() const;

    private:
        friend Registry;

        struct Unmap {
            ucp_context_h context;
            void operator()(ucp_mem_h handle) const { ucx().mem_unmap(context, handle); }
        };

        std::unique_ptr<ucp_mem, Unmap> handle_{nullptr, Unmap{nullptr}};
        std::span<std::byte> bytes_;
    };

    Registry(ucp_context_h context, const Settings& settings, bool has_rdma_nic);

    /// Whether registering commits memory: an untouched page comes in unless the NIC pages on demand.
    bool pins() const { return pins_; }

    /// Whether memory should be mapped by the NIC before its first use, which would otherwise take a page
    /// fault.
    bool prefetches() const { return prefetches_; }

    /// For the life of the job, and before any transfer. Returns the packed key. Both throw an Error that
    /// names the remedy. Memory that is not in use yet is left for prefetch to map block by block.
    std::vector<std::byte> add_for_good(std::span<std::byte> bytes, bool is_in_use);
    Registration add(std::span<std::byte> bytes);

    /// As add, for device memory. UCX must have CUDA support, and the GPU's context must be current.
    Registration add_on_device(std::span<std::byte> bytes);

    /// Transfers that start from now on do not use it. It may go when the earlier ones are complete.
    void withdraw(const Registration& registration);

    /// A registration that covers a local buffer, or null. It never blocks.
    ucp_mem_h handle_for(const void* buffer, std::size_t size) const;

    /// Has a NIC that pages on demand map registered memory now.
    void prefetch(std::span<std::byte> bytes) const;

    std::uint64_t registrations_made() const { return made_; }

private:
    struct Entry {
        std::span<std::byte> bytes;
        ucp_mem_h handle;
    };

    Registration map(std::span<std::byte> bytes, ucs_memory_type_t type = UCS_MEMORY_TYPE_HOST) const;
    bool find_out_pinning() const;
    void prefetch(std::span<std::byte> bytes, ucp_mem_h handle) const;
    Registration list(Registration registration);

    ucp_context_h context_;
    bool on_demand_;
    bool pins_;
    bool prefetches_;
    std::vector<Registration> for_good_;
    std::atomic<std::uint64_t> made_ = 0;
    std::atomic<bool> any_added_ = false;
    mutable std::shared_mutex mutex_;
    std::multimap<const void*, Entry> added_;
};

/// The regions in UCX's own caches of registrations.
std::uint64_t cached_registrations();

} // namespace isoshmem
