// What the senders of the two network routes have in common: tickets and fences over their queues.
#pragma once

#include "routes/link/worker.hpp"
#include "routes/tickets.hpp"

namespace isoshmem {

class NetworkSender : public Sender, protected Worker::Client {
public:
    Ticket mark(int pe) override;
    bool reached(Ticket ticket) final { return tickets_.reached(ticket); }
    Ticket fence() override;
    bool holds_sources() final { return !worker_.sources_in_use.done(); }

protected:
    NetworkSender(Route route, Worker& worker, const Registry* registry)
        : route_(route), worker_(worker),
          protocols_(route, worker.transport.settings, worker.transport.packets, registry) {
        own_source = worker.own_source();
    }

    /// The slow path. Calls `attempt()` under the lock until it returns true. False means that there is no
    /// room yet, or that a fence holds the operation back.
    void issue(const auto& attempt) {
        const auto with_lock = [&] {
            const std::scoped_lock lock(worker_);
            return attempt();
        };
        worker_.transport.progress.wait_until(with_lock, Awaited::transfer, own_source);
    }

    // These need the lock.
    void note_operation(SendQueue& queue, bool is_stream);
    Ticket mark_queue(SendQueue& queue, Ticket so_far);
    Ticket mark_queues(int pe);
    void forget_complete_queues();

    Completion* source_completion_of(const Transfer& put) const {
        return put.done != nullptr ? put.done : &worker_.sources_in_use;
    }

    Route route_;
    Worker& worker_;
    PutProtocols protocols_;
    std::vector<SendQueue*> incomplete_; ///< holds every queue that is hot or not complete

private:
    Ticket mark_queues_to(int pe);

    Tickets tickets_;
};

} // namespace isoshmem
