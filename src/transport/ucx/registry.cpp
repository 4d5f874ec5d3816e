#include "transport/ucx/registry.hpp"

#include "device/pointers.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"
#include "job/machine.hpp"

#include <sys/mman.h>
#include <sys/resource.h>

#include <mutex>

namespace isoshmem {

std::vector<std::byte> Registry::Registration::packed_key() const {
    if (!handle_) {
        return {};
    }
    void* key = nullptr;
    std::size_t size = 0;
    check(ucx().rkey_pack(handle_.get_deleter().context, handle_.get(), &key, &size), "pack a key");
    const std::unique_ptr<void, UcxDeleter<&Ucx::rkey_buffer_release>> owner(key);
    return {static_cast<std::byte*>(key), static_cast<std::byte*>(key) + size};
}

Registry::Registry(ucp_context_h context, const Settings& settings, bool has_rdma_nic)
    : context_(context), on_demand_(settings.on_demand_paging),
      pins_(settings.transport != TransportChoice::am && find_out_pinning()),
      prefetches_(settings.prefetch.value_or(has_rdma_nic && !pins_)) {}

bool Registry::find_out_pinning() const {
    const Mapping page = Mapping::anonymous(page_size());
    const Registration registration = map(page.bytes());
    unsigned char resident = 0;
    mincore(page.data(), page_size(), &resident);
    return (resident & 1) != 0;
}

Registry::Registration Registry::map(std::span<std::byte> bytes, ucs_memory_type_t type) const {
    Registration registration;
    if (bytes.empty()) {
        return registration;
    }
    ucp_mem_map_params_t parameters{};
    parameters.field_mask =
        UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS;
    parameters.address = bytes.data();
    parameters.length = bytes.size();
    parameters.flags = on_demand_ && type == UCS_MEMORY_TYPE_HOST ? unsigned{UCP_MEM_MAP_NONBLOCK} : 0;
    if (type != UCS_MEMORY_TYPE_HOST) {
        parameters.field_mask |= UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
        parameters.memory_type = type;
    }
    // In a thread that has a CUDA context, a UCX built with CUDA would pin all of the host memory for the
    // GPU.
    std::optional<device::NoCurrentContext> without_cuda;
    if (type == UCS_MEMORY_TYPE_HOST) {
        without_cuda.emplace();
    }
    ucp_mem_h handle = nullptr;
    const ucs_status_t status = ucx().mem_map(context_, &parameters, &handle);
    if (const auto limit = resource_limit(RLIMIT_MEMLOCK);
        status != UCS_OK && limit && type == UCS_MEMORY_TYPE_HOST) {
        fail("cannot register {} with the NIC; the limit on locked memory is {}. Raise it (ulimit -l "
             "unlimited), lower SHMEM_SYMMETRIC_SIZE and SHMEM_LOCAL_SIZE, or set SHMEM_TRANSPORT=am.",
             format_size(bytes.size()), format_size(*limit));
    }
    check(status, fmt::format("register {} of memory", format_size(bytes.size())));
    registration.handle_ = {handle, Registration::Unmap{context_}};
    registration.bytes_ = bytes;
    return registration;
}

std::vector<std::byte> Registry::add_for_good(std::span<std::byte> bytes, bool is_in_use) {
    made_ += bytes.empty() ? 0 : 1;
    const Registration& registration = for_good_.emplace_back(map(bytes));
    if (is_in_use && prefetches_) {
        prefetch(bytes, registration.handle_.get());
    }
    return registration.packed_key();
}

Registry::Registration Registry::list(Registration registration) {
    if (registration.handle_) {
        ++made_;
        const std::scoped_lock lock(mutex_);
        added_.emplace(registration.bytes_.data(), Entry{registration.bytes_, registration.handle_.get()});
        any_added_ = true;
    }
    return registration;
}

Registry::Registration Registry::add(std::span<std::byte> bytes) {
    Registration registration = list(map(bytes));
    if (prefetches_) {
        prefetch(bytes, registration.handle_.get());
    }
    return registration;
}

Registry::Registration Registry::add_on_device(std::span<std::byte> bytes) {
    return list(map(bytes, UCS_MEMORY_TYPE_CUDA));
}

void Registry::withdraw(const Registration& registration) {
    const std::scoped_lock lock(mutex_);
    const auto [first, last] = added_.equal_range(registration.bytes_.data());
    const auto entry = std::find_if(first, last, [&](const auto& candidate) {
        return candidate.second.handle == registration.handle_.get();
    });
    if (entry != last) {
        added_.erase(entry);
    }
    any_added_ = !added_.empty();
}

ucp_mem_h Registry::handle_for(const void* buffer, std::size_t size) const {
    for (const Registration& registration : for_good_) {
        if (covers(registration.bytes_, buffer, size)) {
            return registration.handle_.get();
        }
    }
    if (!any_added_.load(std::memory_order_relaxed)) {
        return nullptr;
    }
    // Callers hold a spin lock, so this does not wait for a writer. Where ranges nest it can also miss the
    // outer one. In both cases UCX's cache takes over.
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
    if (ucp_mem_h handle = handle_for(bytes.data(), bytes.size())) {
        prefetch(bytes, handle);
    }
}

// In pieces, since the verbs call has 32 bits for the length.
void Registry::prefetch(std::span<std::byte> bytes, ucp_mem_h handle) const {
    for (std::size_t done = 0; done < bytes.size(); done += gib) {
        ucp_mem_advise_params_t advice{};
        advice.field_mask = UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS | UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
                            UCP_MEM_ADVISE_PARAM_FIELD_ADVICE;
        advice.address = bytes.data() + done;
        advice.length = std::min(gib, bytes.size() - done);
        advice.advice = UCP_MADV_WILLNEED;
        ucx().mem_advise(context_, handle, &advice); // only advice, so a failure changes nothing
    }
}

// UCX shows its caches in a tree of virtual files. It counts their hits only if built with statistics.
std::uint64_t cached_registrations() {
    std::vector<std::string> caches;
    ucx().vfs_list(
        "/ucs/rcache",
        [](const char* name, void* list) {
            static_cast<std::vector<std::string>*>(list)->emplace_back(name);
        },
        &caches);
    std::uint64_t regions = 0;
    for (const std::string& cache : caches) {
        ucs_string_buffer_t text{};
        ucx().string_init(&text);
        if (ucx().vfs_read(fmt::format("/ucs/rcache/{}/num_regions", cache).c_str(), &text) == UCS_OK) {
            regions += std::strtoull(ucx().string_text(&text), nullptr, 10);
        }
        ucx().string_cleanup(&text);
    }
    return regions;
}

} // namespace isoshmem
