#include "fabric/ucx/registry.hpp"

#include "device/pointers.hpp"

#include <optional>

namespace isoshmem {

Registry::Registration UcxRegistry::map(std::span<std::byte> bytes, bool is_on_device,
                                        std::string& reason) const {
    ucp_mem_map_params_t parameters{};
    parameters.field_mask =
        UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH | UCP_MEM_MAP_PARAM_FIELD_FLAGS;
    parameters.address = bytes.data();
    parameters.length = bytes.size();
    std::optional<device::NoCurrentContext> without_cuda;
    if (is_on_device) {
        parameters.field_mask |= UCP_MEM_MAP_PARAM_FIELD_MEMORY_TYPE;
        parameters.memory_type = UCS_MEMORY_TYPE_CUDA;
    } else {
        parameters.flags = on_demand_ ? unsigned{UCP_MEM_MAP_NONBLOCK} : 0;
        without_cuda.emplace(); // or a UCX built with CUDA would pin all of the memory for the GPU
    }
    ucp_mem_h handle = nullptr;
    if (const ucs_status_t status = ucx().mem_map(context_, &parameters, &handle); status != UCS_OK) {
        reason = ucx().status_string(status);
        return {};
    }
    const std::shared_ptr<ucp_mem> owner(
        handle, [context = context_](ucp_mem_h old) { ucx().mem_unmap(context, old); });
    void* key = nullptr;
    std::size_t size = 0;
    check(ucx().rkey_pack(context_, handle, &key, &size), "pack a key");
    const std::unique_ptr<void, UcxDeleter<&Ucx::rkey_buffer_release>> key_owner(key);
    return {bytes, {static_cast<std::byte*>(key), static_cast<std::byte*>(key) + size}, owner};
}

// In pieces, since the verbs call has 32 bits for the length.
void UcxRegistry::advise(std::span<std::byte> bytes, void* handle) const {
    for (std::size_t done = 0; done < bytes.size(); done += gib) {
        ucp_mem_advise_params_t advice{};
        advice.field_mask = UCP_MEM_ADVISE_PARAM_FIELD_ADDRESS | UCP_MEM_ADVISE_PARAM_FIELD_LENGTH |
                            UCP_MEM_ADVISE_PARAM_FIELD_ADVICE;
        advice.address = bytes.data() + done;
        advice.length = std::min(gib, bytes.size() - done);
        advice.advice = UCP_MADV_WILLNEED;
        ucx().mem_advise(context_, static_cast<ucp_mem_h>(handle), &advice); // a failure changes nothing
    }
}

// UCX shows its caches in a tree of virtual files. It counts their hits only if built with statistics.
std::uint64_t UcxRegistry::cached_registrations() const {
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
