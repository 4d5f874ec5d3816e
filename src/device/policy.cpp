#include "device/policy.hpp"

#include "base/settings.hpp"

#include <algorithm>

namespace isoshmem::device {

std::size_t default_heap_size(std::size_t free_on_gpu, std::size_t pes_on_gpu, std::size_t first_request) {
    constexpr std::size_t gpu_page = 2 * mib;
    return std::max(round_down(free_on_gpu / pes_on_gpu / 4, gpu_page),
                    round_up(std::min(first_request, max_segment_size), gpu_page));
}

std::vector<std::string_view> GpuDirectFacts::obstacles() const {
    const std::pair<bool, std::string_view> known[] = {
        {!nic_takes_device_memory, "no NIC registers device memory"},
        {!nic_takes_the_heap,
         "the NIC does not register this much device memory (lower SHMEM_DEVICE_SIZE to fit BAR1)"},
        {!switched_on, "SHMEM_GPUDIRECT is off"},
        {!route_allowed, "SHMEM_TRANSPORT is am"},
        {!has_rdma_nic, "the network is not UCX on an RDMA NIC"},
        {!ucx_has_cuda, "this UCX has no CUDA support (it needs --with-cuda, and cuda_copy in any UCX_TLS)"},
        {!ucx_is_recent, "UCX before 1.16 takes the local side of a put or get for host memory"},
        {!gpu_is_capable, "the GPU does not support GPUDirect RDMA"},
        {!has_peer_memory && !has_dma_buf,
         "there is neither a peer-memory module (modprobe nvidia-peermem) nor dma-buf support"},
        {iommu_translates, "an IOMMU translates the GPU's addresses (boot with iommu=pt)"},
    };
    std::vector<std::string_view> found;
    for (const auto& [holds, clause] : known) {
        if (holds) {
            found.push_back(clause);
        }
    }
    return found;
}

} // namespace isoshmem::device
