#include "routes/packet_pool.hpp"

#include "heap/location.hpp"

#include <algorithm>
#include <mutex>

namespace isoshmem {

PacketPool::PacketPool(std::size_t packet_size, std::size_t count)
    : packet_size_(packet_size), stride_(round_up(packet_size, cache_line)),
      memory_(count != 0 ? Mapping::anonymous(stride_ * count) : Mapping()), packets_(count) {
    for (std::byte* next = memory_.data(); Packet & packet : packets_) {
        packet.data_ = std::exchange(next, next + stride_);
        unused_.packets.push_back(&packet);
    }
}

PacketPool::Packet* PacketPool::take_from(FreeList& free_list) {
    const std::scoped_lock lock(free_list.lock);
    const auto has_left = [](const Packet* packet) { return packet->leaving.done(); };
    // The latest is the warmest, and if that is still leaving, the earliest is the likeliest to have left.
    std::vector<Packet*>& packets = free_list.packets;
    const auto found = !packets.empty() && has_left(packets.back()) ? packets.end() - 1
                                                                    : std::ranges::find_if(packets, has_left);
    if (found == packets.end()) {
        return nullptr;
    }
    Packet* const packet = *found;
    packets.erase(found);
    return packet;
}

PacketPool::Packet* PacketPool::borrow() {
    static std::atomic<std::size_t> threads = 0;
    thread_local const std::size_t mine = threads++ % free_list_count;
    Packet* packet = take_from(free_lists_[mine]);
    if (packet == nullptr) {
        packet = take_from(unused_);
    }
    for (std::size_t step = 1; packet == nullptr && step < free_list_count; ++step) {
        packet = take_from(free_lists_[(mine + step) % free_list_count]);
    }
    if (packet != nullptr) {
        packet->free_list_ = mine;
        packet->lent_.store(true, std::memory_order_relaxed);
    }
    return packet;
}

void PacketPool::give_back(Packet& packet) {
    packet.lent_.store(false, std::memory_order_relaxed);
    FreeList& free_list = free_lists_[packet.free_list_];
    const std::scoped_lock lock(free_list.lock);
    free_list.packets.push_back(&packet);
}

PacketPool::Packet& PacketPool::lent_at(const void* address) {
    const std::size_t offset = offset_in(bytes(), address);
    if (offset >= bytes().size() || offset % stride_ != 0) {
        fail("packet {} is not a packet. Pass the address that shmemx_packet_borrow gave.", address);
    }
    Packet& packet = packets_[offset / stride_];
    if (!packet.lent_.load(std::memory_order_relaxed)) {
        fail("packet {} has been sent or returned already. Borrow a packet for each send.", address);
    }
    return packet;
}

} // namespace isoshmem
