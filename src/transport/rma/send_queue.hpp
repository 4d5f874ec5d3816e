// The state of the rma route on one link.
#pragma once

#include "transport/progress/completion.hpp"
#include "transport/ucx/peer_addresses.hpp"

namespace isoshmem::rma {

/// What performs UCX's atomics on a link.
enum class AtomicLane : std::uint8_t { unknown, nic, emulation, own_cpu };

/// Operations are numbered from 1 in the order in which they are issued.
struct SendQueue {
    bool is_complete() const { return issued == flushed && deferred_signals == 0; }

    /// Whether the incomplete puts are all in one queue of the NIC. A later operation can overtake one that
    /// still waits in UCX.
    bool has_posted_puts_in_order() const { return is_ordered && last_unposted_put <= flushed; }

    /// Whether the NIC's own fence keeps one more short operation behind the incomplete ones. It acts on the
    /// next operation that UCX posts, so none may be waiting in UCX. And it does not hold a put behind a get
    /// or atomic.
    bool can_use_nic_fence() const {
        return has_posted_puts_in_order() && last_get_or_atomic <= flushed && flushes_under_way == 0;
    }

    std::uint64_t issued = 0;
    std::uint64_t fast_until = 0; ///< up to this number, an operation needs no bookkeeping
    std::uint64_t last_put = 0;
    std::uint64_t last_get_or_atomic = 0;
    std::uint64_t last_unposted_put = 0; ///< the last that UCX did not post to the NIC at once

    // Keys are unpacked on first use. They must go before their endpoint does.
    static constexpr std::size_t common_segments = index_of(Segment::first_image_range);
    std::array<std::uint64_t, common_segments> bases{};
    std::array<RemoteKey, common_segments> keys;
    std::unique_ptr<std::map<Segment, RemoteKey>> other_keys;

    AtomicLane atomics = AtomicLane::unknown;
    bool is_data_route = false; ///< select_route sends puts and gets of the heap this way
    bool is_ordered = false;    ///< all its RDMA goes through one queue that keeps its order
    bool reads_back = false;    ///< a put that is acknowledged may not be visible yet

    std::uint32_t flushes_under_way = 0;
    std::uint32_t deferred_signals = 0;
    std::uint64_t flush_started = 0;
    std::uint64_t flushed = 0;
    std::uint64_t callbacks = 0; ///< they show that the peer lives
    std::vector<Completion*> waiting_for_signals;
};

} // namespace isoshmem::rma
