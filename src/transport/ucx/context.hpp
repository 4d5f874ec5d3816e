// This PE's UCP context: how UCX is configured, what it says about the NICs, and the registered memory.
#pragma once

#include "device/policy.hpp"
#include "job/launcher.hpp"
#include "transport/atomic_policy.hpp"
#include "transport/ucx/capabilities.hpp"
#include "transport/ucx/registry.hpp"

namespace isoshmem {

class UcxContext {
public:
    /// With `loopback_only`, no traffic leaves the machine unless the user's UCX settings say so.
    UcxContext(const Settings& settings, const Launcher& launcher, bool loopback_only);

    ucp_context_h handle() const { return context_.get(); }
    Registry& registry() { return registry_; }

    const Resources& resources() const { return resources_; }
    bool has_rdma_device() const { return has_hardware_transport(resources_); }

    /// Whether its workers can wake a sleeping thread.
    bool has_events() const { return !rdma_lacks_events(resources_); }

    NicReport examine(ucp_worker_h worker) const;

    /// Fills in what UCX has to say.
    void examine(device::GpuDirectFacts& facts) const;

    /// Registering device memory succeeds even if no NIC takes it. The GPU's context must be current.
    bool nic_registers_device_memory() const;

private:
    Resources resources_;
    std::unique_ptr<ucp_context, UcxDeleter<&Ucx::cleanup>> context_;
    Registry registry_;
};

} // namespace isoshmem
