// How large a PE's device heap is, and what stands in the way of GPUDirect. Pure functions.
#pragma once

#include "base/bytes.hpp"
#include "job/machine.hpp"

#include <vector>

namespace isoshmem::device {

/// Unlike the host's heap, this one is committed as a whole, so most of the GPU is left to the program.
std::size_t default_heap_size(std::size_t free_on_gpu, std::size_t pes_on_gpu, std::size_t first_request);

/// What one PE finds out about RDMA to its GPU. The defaults are those of a machine on which it works.
struct GpuDirectFacts {
    bool switched_on = true;
    bool route_allowed = true; ///< SHMEM_TRANSPORT is not am
    bool has_rdma_nic = true;
    bool ucx_has_cuda = true;
    bool ucx_is_recent = true;
    bool gpu_is_capable = true;
    bool has_peer_memory = true;
    bool has_dma_buf = true;
    bool iommu_translates = false;
    bool nic_takes_device_memory = true; ///< false only if registering was tried
    bool nic_takes_the_heap = true;      ///< likewise

    /// Whether to try registering the heap. The other facts only explain a failure.
    bool is_worth_trying() const {
        return switched_on && route_allowed && has_rdma_nic && ucx_has_cuda && ucx_is_recent;
    }

    /// Each as a clause, with its remedy.
    std::vector<std::string_view> obstacles() const;
};

} // namespace isoshmem::device
