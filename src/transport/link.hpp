// One channel's connection to one PE, with both network routes and the order between them.
#pragma once

#include "transport/rma_sender.hpp"

namespace isoshmem {

/// What all channels of a PE have in common.
struct NetworkTerms {
    std::uint64_t job = 0;
    int my_pe = 0;
    int n_pes = 0;
    RoutePolicy routes;
    Settings settings;
};

class Link {
public:
    Link(Fabric& fabric, ucp_worker_h worker, am::Outbox& outbox, const NetworkTerms& terms,
         std::uint16_t channel, int pe);

    int pe() const { return pe_; }
    ucp_ep_h endpoint() const { return endpoint_; }
    am::Sender& am() { return am_; }
    rma::Sender& rma() { return rma_; }

    Route route(Traffic traffic) const { return routes_.choose(traffic, offloaded_); }

    /// Whether an operation may go now, given flow control and the channel's count of fences. If not, the
    /// link has started whatever it takes, and the caller should make progress and ask again.
    bool admits(Route route, std::uint64_t fences) {
        if (fences != fences_passed_ && !passes_fence(route, fences)) [[unlikely]] {
            return false;
        }
        used_ = true;
        return route == Route::am ? am_.has_room() : rma_.has_room();
    }

    /// The open batch, if a record of one word can join it with no more ado.
    am::Encoder* open_batch_for(Traffic traffic, std::uint64_t fences) {
        const bool in_order = fences == fences_passed_ || (rma_.is_complete() && !draining_);
        return in_order && route(traffic) == Route::am ? am_.open_batch_with_room() : nullptr;
    }

    void complete(Completion* done);
    bool is_complete() const { return am_.is_complete() && rma_.is_complete(); }

    /// Whether something is under way that only progress at this end can finish.
    bool is_busy() const { return am_.has_open_batch() || am_.awaits_reply() || rma_.awaits_flush(); }

    /// Makes the next heartbeat check that the peer is there.
    void note_use() { used_ = true; }

    /// Once a second. Ends the job if the peer has been silent for too long.
    void heartbeat(int timeout);

    void expect_hang_up() { expects_hang_up_ = true; }

    /// Closing may need the peer, so it is done ahead of destruction.
    void close(Completion& closed);

    // The channel's marks for its lists.
    bool listed_incomplete = false;
    bool listed_open = false;

private:
    ucp_ep_h connect(ucp_worker_h worker, const PeerCard& card);
    bool passes_fence(Route route, std::uint64_t fences);
    void closed(ucs_status_t status);

    int pe_;
    bool expects_hang_up_ = false;
    RoutePolicy routes_;
    ucp_ep_h endpoint_; ///< the worker destroys it if close has not
    bool offloaded_;
    bool used_ = false;
    bool draining_ = false;
    std::uint64_t fences_passed_ = 0;
    am::Sender am_;
    rma::Sender rma_;

    std::uint64_t answers_at_heartbeat_ = 0;
    int silent_seconds_ = 0;
    Completion* closing_ = nullptr;
};

} // namespace isoshmem
