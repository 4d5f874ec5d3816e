// What a PE needs for transfers that touch device memory. Each part is made when it is first used.
// Thread-safe.
#pragma once

#include "device/stream.hpp"
#include "transport/cuda/pinned_packets.hpp"

#include <mutex>

namespace isoshmem {

class GpuAccess {
public:
    explicit GpuAccess(std::size_t piece_size) : piece_size_(piece_size) {}

    /// Before any use. `pes` is as for device::nearest_gpu.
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

    /// A stream for one context, which finish_streams covers while it lives.
    std::shared_ptr<device::Stream> open_stream() {
        auto stream = std::make_shared<device::Stream>(gpu());
        const std::scoped_lock lock(mutex_);
        std::erase_if(streams_, [](const auto& earlier) { return earlier.expired(); });
        streams_.push_back(stream);
        return stream;
    }

    /// Waits for the copies that any context has started.
    void finish_streams() {
        std::unique_lock lock(mutex_);
        const auto streams = streams_;
        lock.unlock();
        for (const auto& entry : streams) {
            if (const auto stream = entry.lock()) {
                stream->finish();
            }
        }
    }

    /// The most that passes through host memory at a time.
    std::size_t piece_size() const { return piece_size_; }

private:
    std::vector<CpuSet> pes_;
    std::size_t piece_size_;
    std::mutex mutex_;
    std::optional<device::Gpu> gpu_;
    std::optional<PinnedPackets> packets_;
    std::vector<std::weak_ptr<device::Stream>> streams_;
};

} // namespace isoshmem
