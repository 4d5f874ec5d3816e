// Registration with libfabric.
#pragma once

#include "fabric/ofi/domain.hpp"

#include <cstring>

namespace isoshmem::ofi {

/// A registration as peers know it.
struct Key {
    std::uint64_t key;
    std::uint64_t origin; ///< the provider counts addresses from here
};

class Registry final : public isoshmem::Registry {
public:
    /// Peers reach the memory through `listener`.
    Registry(const Domain& domain, fid_ep* listener, const Settings& settings)
        : domain_(domain), listener_(listener) {
        find_out_pinning(settings, false, domain.demands(FI_MR_ALLOCATED));
    }

private:
    Registration map(std::span<std::byte> bytes, bool /*is_on_device*/, std::string& reason) const override {
        try {
            const std::shared_ptr<fid_mr> region = domain_.register_memory(
                bytes, FI_SEND | FI_RECV | FI_READ | FI_WRITE | FI_REMOTE_READ | FI_REMOTE_WRITE, listener_);
            const Key key{fi_mr_key(region.get()), domain_.demands(FI_MR_VIRT_ADDR)
                                                       ? 0
                                                       : reinterpret_cast<std::uint64_t>(bytes.data())};
            const fabric::Bytes packed = std::as_bytes(std::span(&key, 1));
            return {bytes, {packed.begin(), packed.end()}, region};
        } catch (const Error& error) {
            reason = std::string(error.what()).substr(0, std::strcspn(error.what(), "."));
            return {};
        }
    }

    const Domain& domain_;
    fid_ep* listener_;
};

} // namespace isoshmem::ofi
