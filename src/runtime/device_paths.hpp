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

    const device::GpuDirectFacts& facts() const { return facts_; }

    /// The numbers are the lowest PEs that lack either path, or n_pes. `theirs` is what the second of them
    /// found, or else PE 0. Only PE 0 writes to stdout, since the lines of two PEs could mix.
    void print(const Context& context, int without_ipc, int without_gpudirect,
               const device::GpuDirectFacts& theirs) const;

private:
    const Job& job_;
    std::span<std::byte> heap_;
    device::GpuDirectFacts facts_;
};

} // namespace isoshmem
