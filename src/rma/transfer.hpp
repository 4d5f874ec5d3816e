// Put and get on every route. PEs are numbered as in the world, and sizes are in bytes.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

/// Whether a call returns only when its local buffer is free again (or filled), or leaves that to quiet.
enum class Mode { blocking, non_blocking };

/// Longer transfers go in pieces, so that a peer that is receiving one still answers heartbeats.
constexpr std::size_t longest_network_piece = 64 * mib;

void indirect_put(Context& context, Location dest, const void* source, std::size_t size, int pe, Mode mode);
void indirect_get(Context& context, void* dest, Location source, std::size_t size, int pe, Mode mode);

// Over the network, with no wait for the outcome. A piece is at most longest_network_piece.
void start_piece(Context& context, Location dest, const Payload& payload, int pe);
void start_get(Context& context, std::byte* dest, Location source, std::size_t size, int pe,
               Completion* arrived);

/// A non-blocking put of the first `size` bytes of a packet, which are not copied.
void put_packet(Context& context, Location dest, PacketPool::Packet& packet, std::size_t size, int pe);

inline void put(Context& context, Location dest, const void* source, std::size_t size, int pe, Mode mode) {
    if (std::byte* const mapped = context.segments().mapped(dest, pe)) {
        copy_bytes(mapped, source, size);
    } else {
        indirect_put(context, dest, source, size, pe, mode);
    }
}

/// A blocking put of one value.
template <class T>
[[gnu::always_inline]] inline void put_value(Context& context, Location dest, T value, int pe) {
    static_assert(am::Encoder::is_word(sizeof value));
    const auto append = [&](am::Encoder& batch) { batch.put_word(dest, &value, sizeof value); };
    if (std::byte* const mapped = context.segments().mapped(dest, pe)) {
        copy_bytes(mapped, &value, sizeof value);
    } else if (context.channel() == nullptr || !context.channel()->try_append(pe, Traffic::data, append))
        [[unlikely]] {
        const T copy = value; // so that only this path needs the value in memory
        indirect_put(context, dest, &copy, sizeof copy, pe, Mode::blocking);
    }
}

inline void get(Context& context, void* dest, Location source, std::size_t size, int pe, Mode mode) {
    if (const std::byte* const mapped = context.segments().mapped(source, pe)) {
        copy_bytes(dest, mapped, size);
        // What the program reads next is no older. Pairs with the writer's fence.
        std::atomic_thread_fence(std::memory_order_acquire);
    } else {
        indirect_get(context, dest, source, size, pe, mode);
    }
}

/// Blocks whose starts lie `stride` bytes apart.
template <class Start>
struct Strided {
    Start start;
    std::ptrdiff_t stride;

    Strided skip(std::size_t blocks) const {
        return {start + static_cast<std::ptrdiff_t>(blocks) * stride, stride};
    }
};

/// What decides the route of put_blocks and get_blocks.
Traffic traffic_of(std::ptrdiff_t dest_stride, std::ptrdiff_t source_stride, Blocks blocks);

/// Blocking.
void put_blocks(Context& context, Strided<Location> dest, Strided<const std::byte*> source, Blocks blocks,
                int pe);

void get_blocks(Context& context, Strided<std::byte*> dest, Strided<Location> source, Blocks blocks, int pe,
                Mode mode);

} // namespace isoshmem
