// How the bytes of a put get from the caller's buffer to the network, and the counts of what was sent.
#pragma once

#include "fabric/registry.hpp"
#include "routes/packet_pool.hpp"
#include "routes/select_route.hpp"

namespace isoshmem {

enum class Protocol {
    in_line,  ///< copied into a batch, or into the NIC's own request
    packet,   ///< sent from a registered packet, so the caller's buffer is free at once and needs no key
    zero_copy ///< sent from where they are
};

/// One route's operations.
struct OperationCounts {
    std::array<std::uint64_t, 3> puts{}; ///< the contiguous ones, by protocol
    std::uint64_t others = 0;

    std::uint64_t total() const { return puts[0] + puts[1] + puts[2] + others; }
};

struct TrafficCounts {
    OperationCounts am;
    OperationCounts rma;
    std::uint64_t am_messages = 0; ///< those that carried operations
    std::uint64_t collective_bytes = 0;
};

class PutProtocols {
public:
    /// `registry` is null if nothing is registered.
    PutProtocols(Route route, const Settings& settings, PacketPool& packets, const Registry* registry)
        : inline_limit_(route == Route::am
                            ? std::min(settings.inline_limit.value_or(SIZE_MAX), settings.am_batch_size / 2)
                            : settings.inline_limit.value_or(128)),
          packet_limit_(std::min(settings.packet_limit.value_or(8 * kib), settings.packet_size)),
          packets_(packets), registry_(registry) {}

    /// At least a word.
    std::size_t inline_limit() const { return inline_limit_; }

    Protocol choose(const Transfer& put) const {
        if (put.memory != MemoryKind::host) {
            return put.memory == MemoryKind::packet ? Protocol::packet : Protocol::zero_copy;
        }
        if (put.size <= inline_limit_) {
            return Protocol::in_line;
        }
        // A copy gains nothing if the caller is not waiting for its buffer, and the NIC knows that buffer.
        return put.size <= packet_limit_ && (put.done != nullptr || registry_ == nullptr ||
                                             registry_->handle_for(put.local, put.size) == nullptr)
                   ? Protocol::packet
                   : Protocol::zero_copy;
    }

    /// Calls `send(put, protocol)`, perhaps with a copy in a packet. With no packet to be had it goes
    /// zero-copy, so a put never waits for the pool.
    void send(const Transfer& put, const auto& send) const {
        const Protocol protocol = choose(put);
        if (protocol != Protocol::packet || put.memory == MemoryKind::packet) {
            return send(put, protocol);
        }
        PacketPool::Packet* const packet = packets_.borrow();
        if (packet == nullptr) {
            return send(put, Protocol::zero_copy);
        }
        std::memcpy(packet->data(), put.local, put.size);
        send(Transfer{put.pe, put.remote, packet->data(), put.size, MemoryKind::packet, &packet->leaving},
             protocol);
        packets_.give_back(*packet);
    }

private:
    std::size_t inline_limit_;
    std::size_t packet_limit_;
    PacketPool& packets_;
    const Registry* registry_;
};

} // namespace isoshmem
