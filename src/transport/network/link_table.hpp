// A channel's links by PE, each connected on first use.
#pragma once

#include "transport/network/link.hpp"
#include "transport/ucx/worker.hpp"

namespace isoshmem {

struct Transport;

class LinkTable {
public:
    LinkTable(Transport& transport, Worker& worker);

    /// A copy of this saves a stream one load in each operation's chain.
    struct View {
        const std::atomic<Link*>* by_pe;

        /// Null if there is none yet. Needs no lock: the acquire pairs with the release in connect.
        Link* find(int pe) const { return by_pe[pe].load(std::memory_order_acquire); }
    };

    View view() const { return {by_pe_.data()}; }
    Link* find(int pe) const { return view().find(pe); }

    /// The worker's lock must not be held.
    Link& link_to(int pe) {
        Link* const link = find(pe);
        return link != nullptr ? *link : connect(pe);
    }

    // With the worker's lock.
    auto begin() { return links_.begin(); }
    auto end() { return links_.end(); }

    /// The PE to which the lock's holder is connecting, which may take long. The end of that wakes the agent.
    std::optional<int> connecting_to() const {
        const int pe = connecting_to_;
        return pe >= 0 ? std::optional(pe) : std::nullopt;
    }

private:
    Link& connect(int pe);

    std::vector<std::atomic<Link*>> by_pe_;
    Transport& transport_;
    Worker& worker_;
    std::list<Link> links_;
    std::atomic<int> connecting_to_ = -1;
};

} // namespace isoshmem
