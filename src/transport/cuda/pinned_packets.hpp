// Host buffers that the GPU reaches by DMA, through which device memory meets the network.
#pragma once

#include "device/gpu.hpp"
#include "transport/network/packet_pool.hpp"

namespace isoshmem {

class PinnedPackets : public PacketPool {
public:
    /// The pieces of one get that are under way at a time.
    static constexpr std::size_t pipeline_depth = 4;
    static constexpr std::size_t for_own_transfers = pipeline_depth + 2;
    /// A target can take all that one peer has sent while it still unloads the piece before.
    static constexpr std::size_t for_requests = for_own_transfers + 2;

    PinnedPackets(const device::Gpu& gpu, std::size_t size, std::size_t count)
        : PacketPool(size, count), pinning_(gpu.pin(bytes())) {}

private:
    device::Gpu::Owned<std::byte> pinning_;
};

} // namespace isoshmem
