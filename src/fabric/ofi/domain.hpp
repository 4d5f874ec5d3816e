// Chooses a provider and a NIC, and opens them.
#pragma once

#include "fabric/fabric.hpp"
#include "fabric/ofi/library.hpp"
#include "fabric/ofi/providers.hpp"

namespace isoshmem::ofi {

/// Thread-safe.
class Domain {
public:
    /// `wanted` is as for start_ofi.
    Domain(const fabric::Options& options, const std::string& wanted);

    /// Whether the provider demands this FI_MR_ bit.
    bool demands(int mode) const { return (info->domain_attr->mr_mode & mode) != 0; }

    /// `endpoint` is the one that will use or expose the memory. Throws an Error if it is refused.
    Owned<fid_mr> register_memory(fabric::Bytes bytes, std::uint64_t access, fid_ep* endpoint) const;

    const Owned<fi_info> info;
    const Provider provider;
    const std::string nic;
    const Visibility visibility;
    const Owned<fid_fabric> fabric;
    const Owned<fid_domain> handle;

private:
    mutable std::atomic<std::uint32_t> next_key_ = 0;
};

} // namespace isoshmem::ofi
