#include "routes/link/network_sender.hpp"

namespace isoshmem {

void NetworkSender::note_operation(SendQueue& queue, bool is_stream) {
    if (!std::exchange(queue.is_listed_by_sender, true)) {
        incomplete_.push_back(&queue);
        is_incomplete_.store(true, std::memory_order_relaxed);
    }
    worker_.note_operation(queue, is_stream);
}

Ticket NetworkSender::mark_queue(SendQueue& queue, Ticket so_far) {
    queue.flush();
    return queue.is_complete() ? so_far : tickets_.add({&queue.completed, queue.issued});
}

[[gnu::flatten]] Ticket NetworkSender::mark(int pe) {
    const std::scoped_lock lock(worker_);
    return mark_queues(pe);
}

[[gnu::noinline]] Ticket NetworkSender::mark_queues_to(int pe) {
    Link* const link = worker_.find(pe);
    const Ticket ticket = link != nullptr && link->queue(route_) ? mark_queue(*link->queue(route_), 0) : 0;
    const std::unique_ptr<SendQueue>& nodes = worker_.node(worker_.transport.layout.node_of(pe)).queue;
    return route_ == Route::am && nodes ? mark_queue(*nodes, ticket) : ticket;
}

// A queue that this call completes stays listed, and perhaps hot, since more will probably follow.
Ticket NetworkSender::mark_queues(int pe) {
    if (pe != every_pe) {
        return mark_queues_to(pe);
    }
    Ticket ticket = 0;
    bool some_were_complete = false;
    for (SendQueue* const queue : incomplete_) {
        some_were_complete = some_were_complete || queue->is_complete();
        ticket = mark_queue(*queue, ticket);
    }
    if (some_were_complete) [[unlikely]] {
        forget_complete_queues();
    }
    return ticket;
}

[[gnu::noinline]] void NetworkSender::forget_complete_queues() {
    std::erase_if(incomplete_, [](SendQueue* queue) {
        queue->is_listed_by_sender = !queue->is_complete();
        return queue->is_complete() && (queue->cool(), true);
    });
    is_incomplete_.store(!incomplete_.empty(), std::memory_order_release);
}

Ticket NetworkSender::fence() {
    const std::scoped_lock lock(worker_);
    worker_.fence();
    return 0;
}

} // namespace isoshmem
