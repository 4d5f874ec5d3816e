// Host buffers for the long requests that other PEs make to this PE's device heap over the network.
// unload and load wait for the GPU, never for a peer, and only one thread at a time may call them.
#pragma once

#include "device/copier.hpp"
#include "routes/gpu_access.hpp"

namespace isoshmem {

class RequestStaging {
public:
    RequestStaging(const device::Gpu& gpu, device::Copier& copier, std::size_t packet_size)
        : copier_(copier), packets_(gpu, packet_size, PinnedPackets::for_requests) {}

    /// Room for a payload: a pinned packet, or else ordinary memory, so that no sender holds up another.
    struct Buffer {
        PacketPool::Packet* packet = nullptr;
        std::unique_ptr<std::byte[]> spare{};

        std::byte* data() const { return packet != nullptr ? packet->data() : spare.get(); }
    };

    Buffer take_buffer(std::size_t size);

    /// Copies what has arrived to the GPU. Unless `awaited`, that goes on while the next payload arrives, and
    /// is over when any later use of the copier is.
    void unload(Buffer buffer, std::span<std::byte> dest, bool awaited);

    /// Calls `send` with a packet that holds a copy of `source`. False if no packet is free.
    bool load(std::span<const std::byte> source, const std::function<void(PacketPool::Packet&)>& send);

private:
    PacketPool::Packet* borrow(std::size_t size);
    void finish_unloading();

    device::Copier& copier_;
    PinnedPackets packets_;
    Buffer unloading_;
};

} // namespace isoshmem
