#include "fabric/registry.hpp"

#include "base/error.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"
#include "job/machine.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <mutex>

namespace isoshmem {

void Registry::find_out_pinning(const Settings& settings, bool has_rdma_nic, bool needs_backing) {
    if (settings.transport != TransportChoice::am) {
        const Mapping page = Mapping::anonymous(page_size());
        const Registration registration = make(page.bytes(), false, false);
        unsigned char resident = 0;
        mincore(page.data(), page_size(), &resident);
        pins_ = needs_backing || (resident & 1) != 0;
        made_ = 0;
    }
    prefetches_ = settings.prefetch.value_or(has_rdma_nic && !pins_);
}

Registry::Registration Registry::make(std::span<std::byte> bytes, bool is_on_device, bool is_in_use) {
    if (bytes.empty()) {
        return {};
    }
    std::string reason;
    Registration registration = map(bytes, is_on_device, reason);
    if (const auto limit = resource_limit(RLIMIT_MEMLOCK); !registration.handle && limit && !is_on_device) {
        fail("cannot register {} with the NIC; the limit on locked memory is {}. Raise it (ulimit -l "
             "unlimited), lower SHMEM_SYMMETRIC_SIZE and SHMEM_LOCAL_SIZE, or set SHMEM_TRANSPORT=am.",
             format_size(bytes.size()), format_size(*limit));
    }
    if (!registration.handle) {
        fail("cannot register {} with the NIC: {}. Raise the limits on memory (ulimit -v, -d), or lower "
             "SHMEM_SYMMETRIC_SIZE.",
             format_size(bytes.size()), reason);
    }
    ++made_;
    if (is_in_use && prefetches_) {
        advise(bytes, registration.handle.get());
    }
    return registration;
}

std::vector<std::byte> Registry::add_for_good(std::span<std::byte> bytes, bool is_in_use) {
    return for_good_.emplace_back(make(bytes, false, is_in_use)).packed_key;
}

Registry::Registration Registry::add(std::span<std::byte> bytes, bool is_on_device) {
    Registration registration = make(bytes, is_on_device, !is_on_device);
    if (registration.handle) {
        const std::scoped_lock lock(mutex_);
        added_.emplace(bytes.data(), Entry{bytes, registration.handle.get()});
        any_added_ = true;
    }
    return registration;
}

void Registry::withdraw(const Registration& registration) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = added_.equal_range(registration.bytes.data());
    const auto entry = std::find_if(first, last, [&](const auto& candidate) {
        return candidate.second.handle == registration.handle.get();
    });
    if (entry != last) {
        added_.erase(entry);
    }
    any_added_ = !added_.empty();
}

void* Registry::handle_for(const void* buffer, std::size_t size) const {
    for (const Registration& registration : for_good_) {
        if (covers(registration.bytes, buffer, size)) {
            return registration.handle.get();
        }
    }
    if (!any_added_.load(std::memory_order_relaxed)) {
        return nullptr;
    }
    // Callers hold a spin lock, so this does not wait for a writer. Where ranges nest it can also miss the
    // outer one. In both cases the buffer counts as private.
    const std::shared_lock lock(mutex_, std::try_to_lock);
    if (!lock) {
        return nullptr;
    }
    const auto after = added_.upper_bound(buffer);
    if (after == added_.begin()) {
        return nullptr;
    }
    const Entry& entry = std::prev(after)->second;
    return covers(entry.bytes, buffer, size) ? entry.handle : nullptr;
}

void Registry::prefetch(std::span<std::byte> bytes) const {
    if (void* const handle = handle_for(bytes.data(), bytes.size())) {
        advise(bytes, handle);
    }
}

} // namespace isoshmem
