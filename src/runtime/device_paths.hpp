// Whether a NIC reaches the device heap, and what SHMEM_INFO says about the paths to it.
#pragma once

#include "context/context.hpp"
#include "runtime/job.hpp"

namespace isoshmem {

class DevicePaths {
public:
    DevicePaths(const Job& job, std::span<std::byte> heap);

    /// Empty if this PE cannot use GPUDirect.
    Registry::Registration try_gpudirect();

    /// The arguments are the lowest PEs that lack either path, or n_pes. Each says what only it knows.
    void print(const Context& context, int without_ipc, int without_gpudirect) const;

private:
    std::string obstacles() const;

    const Job& job_;
    std::span<std::byte> heap_;
    device::GpuDirectFacts facts_;
    std::string refusal_; ///< UCX's, if registering was tried
};

} // namespace isoshmem
