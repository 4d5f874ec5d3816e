// Host buffers that the GPU reaches by DMA, through which device memory meets the network.
#pragma once

#include "device/gpu.hpp"
#include "transport/packet_pool.hpp"

namespace isoshmem {

class PinnedPackets : public PacketPool {
public:
    /// Half of them keep one pipeline full.
    static constexpr std::size_t count = 8;

    PinnedPackets(const device::Gpu& gpu, std::size_t size)
        : PacketPool(size, count), pinning_(gpu.pin(bytes())) {}

private:
    device::Gpu::Owned<std::byte> pinning_;
};

} // namespace isoshmem
