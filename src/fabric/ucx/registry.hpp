// Registration with UCX.
#pragma once

#include "fabric/registry.hpp"
#include "fabric/ucx/library.hpp"

namespace isoshmem {

class UcxRegistry final : public Registry {
public:
    UcxRegistry(ucp_context_h context, const Settings& settings, bool has_rdma_nic)
        : context_(context), on_demand_(settings.on_demand_paging) {
        find_out_pinning(settings, has_rdma_nic);
    }

    std::uint64_t cached_registrations() const override;

private:
    Registration map(std::span<std::byte> bytes, bool is_on_device, std::string& reason) const override;
    void advise(std::span<std::byte> bytes, void* handle) const override;

    ucp_context_h context_;
    bool on_demand_;
};

} // namespace isoshmem
