// How the rma route completes its operations.
#include "transport/rma/sender.hpp"
#include "transport/transport.hpp"

namespace isoshmem::rma {

// A link that this call completes stays listed, since more will probably follow.
[[gnu::flatten]] void Sender::flush_links(Completion& done) {
    const std::scoped_lock lock(channel_.worker());
    bool some_are_complete = false;
    for (Link* const link : incomplete_) {
        some_are_complete = some_are_complete || link->rma.is_complete();
        link->rma.fast_until = link->rma.is_complete() ? 0 : link->rma.fast_until;
        flush(*link, &done);
    }
    if (some_are_complete) {
        incomplete_.remove_if([](Link& link) { return link.rma.is_complete() && link.rma.fast_until == 0; });
    }
}

void Sender::flush_link(Completion& done, int pe) {
    const std::scoped_lock lock(channel_.worker());
    if (Link* const link = channel_.links().find(pe)) {
        flush(*link, &done);
    }
}

// Under the nic policy, atomics reach local peers by this route. A later store to one of those passes through
// nothing that could hold it back, so the fence must complete them.
void Sender::order_links() {
    std::unique_lock lock(channel_.worker());
    channel_.count_fence();
    if (transport_.policy.atomics_by_nic) {
        Completion done;
        for (Link* const link : incomplete_) {
            if (transport_.layout.on_my_node(link->pe())) {
                flush(*link, &done);
            }
        }
        lock.unlock();
        transport_.progress.wait_until([&] { return done.done(); }, Awaited::transfer, &channel_);
    }
}

void Sender::flush(Link& link, Completion* done) {
    SendQueue& queue = link.rma;
    if (queue.is_complete() ||
        (done == nullptr && (queue.flush_started == queue.issued || queue.deferred_signals != 0))) {
        return;
    }
    if (queue.deferred_signals == 0) {
        return start_flush(link, done);
    }
    done->expect();
    queue.waiting_for_signals.push_back(done);
    queue.fast_until = 0;
}

// UCX's flush waits for acknowledgements. Under PCIe relaxed ordering an acknowledged put may still be on its
// way from the NIC to memory, and a later put may overtake it there. A read overtakes no write, so a get ends
// that. It can follow at once if the puts are ahead of it in one queue. Otherwise it has to wait for their
// acknowledgements.
void Sender::start_flush(Link& link, Completion* done, const Atomic* then_signal) {
    SendQueue& queue = link.rma;
    const bool reads_back = queue.reads_back && queue.last_put > queue.flushed;
    const bool reads_back_later = reads_back && !queue.has_posted_puts_in_order();
    if (reads_back && !reads_back_later) {
        post_own_get(link);
    }
    queue.flush_started = queue.issued;
    ucs_status_ptr_t status = ucp_flush_(link.endpoint(), &spare_flush_->for_flush);
    if (status == nullptr && !reads_back_later && then_signal == nullptr) {
        queue.flushed = queue.issued;
    } else {
        track_flush(status, link, done, then_signal, reads_back_later);
    }
}

[[gnu::noinline]] void Sender::track_flush(ucs_status_ptr_t status, Link& link, Completion* done,
                                           const Atomic* then_signal, bool then_read_back) {
    SendQueue& queue = link.rma;
    Request& request = *std::exchange(spare_flush_, &take_request(nullptr));
    request.link = &link;
    request.flushed = queue.flush_started;
    request.then_read_back = then_read_back;
    request.done = done;
    request.then_signal = then_signal != nullptr ? std::optional(*then_signal) : std::nullopt;
    if (done != nullptr) {
        done->expect();
    }
    ++queue.flushes_under_way;
    follow_up<&Request::flush_finished>(status, &request);
}

void Sender::Request::flush_finished(ucs_status_t status) {
    check_traffic(status, link->pe());
    if (std::exchange(then_read_back, false)) {
        sender.post_own_get(*link);
        return follow_up<&Request::flush_finished>(sender.ucp_flush_(link->endpoint(), &for_flush), this);
    }
    SendQueue& queue = link->rma;
    --queue.flushes_under_way;
    queue.flushed = std::max(queue.flushed, flushed);
    if (done != nullptr) {
        done->finish();
    }
    if (then_signal) {
        sender.post_atomic(*link, *then_signal);
        if (--queue.deferred_signals == 0) {
            for (Completion* const waiter : std::exchange(queue.waiting_for_signals, {})) {
                sender.start_flush(*link, waiter);
                waiter->finish();
            }
        }
    }
    sender.free_requests_.push_back(this);
}

bool Sender::has_deferred_signals() const {
    return std::ranges::any_of(incomplete_, [](const Link* link) { return link->rma.deferred_signals != 0; });
}

// The next operation on each link takes the slow path, which calls the agent again.
bool Sender::hasten() {
    bool is_busy = false;
    for (Link* const link : incomplete_) {
        flush(*link, nullptr);
        link->rma.fast_until = 0;
        is_busy = is_busy || !link->rma.is_complete();
    }
    return is_busy;
}

} // namespace isoshmem::rma
