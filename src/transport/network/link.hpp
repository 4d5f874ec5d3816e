// One channel's connection to one PE: a UCP endpoint, and the state of both network routes on it. The
// worker's lock guards it.
#pragma once

#include "transport/am/send_queue.hpp"
#include "transport/network/fence_order.hpp"
#include "transport/rma/send_queue.hpp"
#include "transport/ucx/capabilities.hpp"

namespace isoshmem {

class Link {
public:
    Link(ucp_worker_h worker, int pe, const PeerAddress& address);

    int pe() const { return pe_; }
    ucp_ep_h endpoint() const { return endpoint_; }
    const PeerAddress& address() const { return address_; }
    Resources lanes() const;
    rma::AtomicLane find_atomic_lane() const;

    /// Whether the peer owes this link an answer.
    bool awaits_answer() const { return !am.awaited.empty() || rma.flushes_under_way != 0; }

    /// Whether something is under way that only progress at this end can finish.
    bool is_busy() const { return am.batch != nullptr || awaits_answer(); }

    void expect_hang_up() { expects_hang_up_ = true; }

    /// Closing may need the peer, so it is done ahead of destruction.
    void close(Completion& closed);

    FenceOrder order;
    am::SendQueue am;
    rma::SendQueue rma;

    // Marks for the LinkLists.
    bool in_am_open = false;
    bool in_am_incomplete = false;
    bool in_rma_incomplete = false;

    // For the heartbeats.
    bool needs_ping = false; ///< it has carried tagged messages, which nothing acknowledges
    int silent_seconds = 0;
    std::uint64_t answers_at_heartbeat = 0;

private:
    std::string describe() const;
    void closed(ucs_status_t status);

    int pe_;
    bool expects_hang_up_ = false;
    const PeerAddress& address_;
    ucp_ep_h endpoint_ = nullptr; ///< the worker destroys it if close has not
    Completion* closing_ = nullptr;
};

/// Some of a channel's links, each at most once. The worker's lock guards it.
template <bool Link::* mark>
class LinkList {
public:
    /// Needs no lock, so that an idle quiet is cheap. The acquire pairs with the release in remove_if: a
    /// thread that finds the list empty sees the results that were stored before.
    bool is_empty() const { return is_empty_.load(std::memory_order_acquire); }

    void add(Link& link) {
        if (!(link.*mark)) {
            links_.push_back(&link);
            link.*mark = true;
            is_empty_.store(false, std::memory_order_relaxed);
        }
    }

    void remove_if(const auto& is_done) {
        std::erase_if(links_, [&](Link* link) { return !(link->*mark = !is_done(*link)); });
        is_empty_.store(links_.empty(), std::memory_order_release);
    }

    auto begin() const { return links_.begin(); }
    auto end() const { return links_.end(); }

private:
    std::atomic<bool> is_empty_ = true;
    std::vector<Link*> links_;
};

} // namespace isoshmem
