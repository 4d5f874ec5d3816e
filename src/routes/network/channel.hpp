// The network side of one context: a worker, and the senders of the two routes that take turns on its links.
// Channels have no lock in common.
#pragma once

#include "routes/batched/sender.hpp"
#include "routes/nic/sender.hpp"

namespace isoshmem {

struct Channel {
    /// `registry` is null if nothing is registered.
    Channel(Transport& transport, fabric::Fabric& fabric, PeerAddresses& addresses, const Registry* registry,
            std::uint16_t number)
        : worker(transport, fabric, addresses, number), am(worker, registry), rma(worker, registry) {}

    /// Calls `visit` with each link, under the lock.
    void for_each_link(const auto& visit) {
        const std::scoped_lock lock(worker);
        std::ranges::for_each(worker.links(), visit);
    }

    /// With the lock. Flushes the link, and has its tagged messages acknowledged too. See
    /// batched::Queue::ping.
    void confirm(Link& link, bool is_operation) {
        link.for_each_queue([](SendQueue& queue) { queue.flush(); });
        if (std::exchange(link.needs_ping, false) || (is_operation && link.awaits_answer())) {
            am.ping(link, is_operation);
        }
    }

    Worker worker;
    batched::Sender am;
    nic::Sender rma;
};

} // namespace isoshmem
