// What a PE needs for transfers that touch device memory. Each part is made when it is first used.
// Thread-safe.
#pragma once

#include "device/gpu.hpp"
#include "routes/packet_pool.hpp"

#include <mutex>

namespace isoshmem {

/// Host buffers that the GPU reaches by DMA, through which device memory meets the network.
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

class GpuAccess {
public:
    explicit GpuAccess(std::size_t piece_size) : piece_size_(piece_size) {}

    /// Before any use. `pes` is as for nearest_device.
    void set_cpus(std::vector<CpuSet> pes) { pes_ = std::move(pes); }

    /// Throws an Error that says what is missing, and tries again the next time.
    const device::Gpu& gpu() {
        const std::scoped_lock lock(mutex_);
        return gpu_ ? *gpu_ : gpu_.emplace(pes_);
    }

    /// For this PE's own puts and gets.
    PacketPool& packets() {
        const device::Gpu& opened = gpu();
        const std::scoped_lock lock(mutex_);
        return packets_ ? *packets_ : packets_.emplace(opened, piece_size_, PinnedPackets::for_own_transfers);
    }

    /// The most that passes through host memory at a time.
    std::size_t piece_size() const { return piece_size_; }

private:
    std::vector<CpuSet> pes_;
    std::size_t piece_size_;
    std::mutex mutex_;
    std::optional<device::Gpu> gpu_;
    std::optional<PinnedPackets> packets_;
};

} // namespace isoshmem
