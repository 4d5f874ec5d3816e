// The state of the rma route on one link.
#pragma once

#include "transport/progress/completion.hpp"
#include "transport/ucx/peer_addresses.hpp"

namespace isoshmem::rma {

struct SendQueue {
    bool is_complete() const { return issued == flushed && deferred_signals == 0; }

    // Keys are unpacked on first use. They must go before their endpoint does.
    std::array<std::uint64_t, registered_segments> bases{};
    std::array<RemoteKey, registered_segments> keys;
    std::map<Segment, RemoteKey> window_keys;

    // Counts of operations.
    std::uint64_t issued = 0;
    std::uint64_t flush_started = 0;
    std::uint64_t flushed = 0;
    std::uint64_t callbacks =
        0; ///< of operations that did not complete at once, which shows that the peer lives
    std::uint32_t flushes_under_way = 0;
    std::uint32_t deferred_signals = 0;
    std::vector<Completion*> waiting_for_signals;
};

} // namespace isoshmem::rma
