#include "routes/cuda/request_staging.hpp"

namespace isoshmem {

PacketPool::Packet* RequestStaging::borrow(std::size_t size) {
    return size <= packets_.packet_size() ? packets_.borrow() : nullptr;
}

RequestStaging::Buffer RequestStaging::take_buffer(std::size_t size) {
    PacketPool::Packet* const packet = borrow(size);
    return {packet, packet != nullptr ? nullptr : std::make_unique_for_overwrite<std::byte[]>(size)};
}

void RequestStaging::unload(Buffer buffer, std::span<std::byte> dest, bool awaited) {
    finish_unloading();
    unloading_ = std::move(buffer);
    copier_.start(dest.data(), 0, unloading_.data(), 0, {dest.size(), 1});
    if (awaited) {
        finish_unloading();
    }
}

void RequestStaging::finish_unloading() {
    if (unloading_.data() != nullptr) {
        copier_.finish();
    }
    if (const Buffer empty = std::exchange(unloading_, {}); empty.packet != nullptr) {
        packets_.give_back(*empty.packet);
    }
}

bool RequestStaging::load(std::span<const std::byte> source,
                          const std::function<void(PacketPool::Packet&)>& send) {
    PacketPool::Packet* const packet = borrow(source.size());
    if (packet != nullptr) {
        copier_.copy(packet->data(), 0, source.data(), 0, {source.size(), 1});
        send(*packet);
        packets_.give_back(*packet);
    }
    return packet != nullptr;
}

} // namespace isoshmem
