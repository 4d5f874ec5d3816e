#include "transport/network/channel.hpp"

#include "transport/am/sender.hpp"
#include "transport/rma/sender.hpp"
#include "transport/transport.hpp"

namespace isoshmem {

Channel::Channel(Transport& transport, ucp_context_h context, std::uint16_t number)
    : progress_(transport.progress), number_(number),
      worker_(context, [this](unsigned tasks) { run_tasks(tasks); }), links_(transport, worker_),
      transport_(transport) {
    am_ = std::make_unique<am::Sender>(transport, *this);
    rma_ = std::make_unique<rma::Sender>(transport, *this);
}

Channel::~Channel() = default;

bool Channel::admits(Link& link, Route route, bool is_short) {
    // The NIC's fence holds back only the next operation, so the link does not pass ours.
    if (is_short && !link.rma.is_complete() && link.rma.can_use_nic_fence() && link.am.is_complete() &&
        !link.order.is_draining()) {
        rma_->fence_at_nic(link);
        return true;
    }
    if (link.order.admits(route, fences_, link.am.is_complete(), link.rma.is_complete())) {
        return true;
    }
    am_->flush(link, nullptr);
    rma_->flush(link, nullptr);
    return false;
}

// Put, fence and flag are a put with a signal in older words, and the target may be waiting for it.
void Channel::count_fence() {
    ++fences_;
    if (Link* const link = std::exchange(last_long_put_, nullptr)) {
        am_->expect_flag(*link);
    }
}

void Channel::call_agent() {
    needs_agent_.store(true);
    progress_.agent().doorbell().ring_if_asleep();
}

// It stays set until a tick finds none, so a stream of signals rings once a tick at most.
void Channel::note_deferred_signal() {
    if (!has_deferred_signals_.load(std::memory_order_relaxed)) {
        needs_agent_.store(true);
        has_deferred_signals_.store(true);
        progress_.agent().doorbell().ring();
    }
}

void Channel::flush(Completion& done) {
    am_->flush(done, std::nullopt);
    rma_->flush(done, std::nullopt);
}

void Channel::confirm(Link& link, Completion* done) {
    am_->flush(link, done);
    rma_->flush(link, done);
    if (std::exchange(link.needs_ping, false) || (done != nullptr && !link.am.awaited.empty())) {
        am_->ping(link, done);
    }
}

void Channel::run_tasks(unsigned tasks) {
    am_->send_stale_batches();
    constexpr int most_steps = 64;
    for (int step = 0; step < most_steps && worker_.progress(); ++step) {
    }
    if ((tasks & Worker::heartbeat) != 0) {
        transport_.network->heartbeat(*this);
    }
    // What UCX has accepted may still be queued inside it, and only completion shows that it has left.
    const bool am_is_busy = am_->hasten();
    needs_agent_.store(rma_->hasten() || am_is_busy);
    has_deferred_signals_.store(rma_->has_deferred_signals());
}

TrafficCounts Channel::counts() {
    const std::scoped_lock lock(worker_);
    TrafficCounts counts;
    am_->add_to(counts);
    rma_->add_to(counts);
    return counts;
}

bool Channel::is_settled() {
    const std::scoped_lock lock(worker_);
    return am_->messages().in_use() == 0 && std::ranges::none_of(links_, &Link::is_busy);
}

} // namespace isoshmem
