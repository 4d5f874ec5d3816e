// Where the am route's long payloads pass through host memory on their way to and from this PE's device heap.
// It may wait for the GPU, but never for a peer. The service channel's lock guards it.
#pragma once

#include "device/copier.hpp"
#include "transport/pinned_packets.hpp"

namespace isoshmem {

class DeviceDock {
public:
    DeviceDock(const device::Gpu& gpu, device::Copier& copier, std::size_t packet_size)
        : copier_(copier), packets_(gpu, packet_size, PinnedPackets::for_requests) {}

    /// Room for a payload: a pinned packet, or else ordinary memory, so that no sender holds up another.
    struct Berth {
        PacketPool::Packet* packet = nullptr;
        std::unique_ptr<std::byte[]> spare{};

        std::byte* data() const { return packet != nullptr ? packet->data() : spare.get(); }
    };

    Berth take_berth(std::size_t size);

    /// Copies what has arrived to the GPU. Unless `awaited`, that goes on while the next payload arrives, and
    /// is over when any later use of the copier is.
    void unload(Berth berth, std::span<std::byte> dest, bool awaited);

    /// Shows `send` a packet with a copy of `source`, and keeps it until it has left. False if there is none.
    bool load(std::span<const std::byte> source, const std::function<void(PacketPool::Packet&)>& send);

private:
    PacketPool::Packet* borrow(std::size_t size);
    void finish_unloading();

    device::Copier& copier_;
    PinnedPackets packets_;
    Berth unloading_;
};

} // namespace isoshmem
