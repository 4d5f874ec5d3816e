#include "context/context.hpp"

namespace isoshmem {

Context::Context(Transport& transport, PeRange pes, Channel* channel)
    : direct(transport.segments), mailbox(transport), cma(transport, mailbox), cuda(transport, direct),
      am(channel != nullptr ? &channel->am() : nullptr), rma(channel != nullptr ? &channel->rma() : nullptr),
      transport_(transport), segments_(transport.segments), peers_(transport.peers.data()),
      policy_(transport.policy), pes_(std::move(pes)), channel_(channel) {
    set_observer(nullptr);
    if (channel != nullptr) {
        earlier_counts_ = channel->counts();
        am->reset_eager_flush();
    }
}

void Context::set_observer(ContextObserver* observer) {
    observer_ = observer;
    fast_ranks_ = observer != nullptr || pes_.has_list() ? 0 : static_cast<unsigned>(pes_.size());
    update_fast_paths();
}

void Context::update_fast_paths() {
    if (channel_ == nullptr || !pes_.is_world(pes_.size())) {
        return;
    }
    const PeerKind best =
        transport_.network->ucx_context().has_rdma_device() ? PeerKind::remote_with_rdma : PeerKind::remote;
    for (const OperationKind operation : {OperationKind::put, OperationKind::get, OperationKind::atomic}) {
        const auto ranks_for = [&](Route route, std::size_t size) {
            const RouteQuery query{
                .operation = operation, .peer = best, .block_size = size, .batching = is_batching()};
            return select_route(policy_, query).route == route ? fast_ranks_ : 0;
        };
        // The am route's share only shrinks with the size.
        const auto index = static_cast<std::size_t>(operation);
        rma_ranks_[index].store(ranks_for(Route::rma, 0), std::memory_order_relaxed);
        am_ranks_[index].store(ranks_for(Route::am, Channel::shortest_announced_put),
                               std::memory_order_relaxed);
    }
}

void Context::reject_pe(int pe) const {
    fail("pe {} is out of range: the {} has {} PEs. Use a number from 0 to {}.", pe,
         pes_.is_world(layout().n_pes()) ? "job" : "context's team", pes_.size(), pes_.size() - 1);
}

PeerKind Context::connect(int pe) const {
    channel_->links().link_to(pe);
    return peers_[pe];
}

[[gnu::noinline]] void Context::wait_for(const Completion& done) {
    transport_.progress.wait_until([&] { return done.done(); }, Awaited::transfer, channel_);
}

// All that the cma sender can leave incomplete is in the mailbox sender.
[[gnu::always_inline]] inline void Context::for_each_indirect_sender(const auto& visit) {
    visit(mailbox);
    visit(cuda);
    if (channel_ != nullptr) {
        visit(*am);
        visit(*rma);
    }
}

void Context::fence() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_fence();
    }
    for_each_indirect_sender([](Sender auto& sender) { sender.fence(); });
    direct.fence();
}

[[gnu::always_inline]] inline void Context::start_flush(Completion& done, std::optional<int> pe) {
    for_each_indirect_sender([&](Sender auto& sender) { sender.flush(done, pe); });
}

void Context::complete_indirect_operations() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_completion(std::nullopt);
    }
    Completion done;
    start_flush(done, std::nullopt);
    await(done);
}

[[gnu::flatten]] void Context::quiet() {
    complete_indirect_operations();
    Completion at_once;
    direct.flush(at_once, std::nullopt);
}

void Context::quiet(std::span<const int> pes) {
    // The observer may throw, which must not happen while a flush refers to `done`.
    for (const int pe : observer_ != nullptr ? pes : pes.first(0)) {
        observer_->before_completion(pe);
    }
    Completion done;
    for (const int pe : pes) {
        start_flush(done, pe);
    }
    await(done);
    direct.flush(done, std::nullopt);
}

// Within a node, only the GPU reads a source after its put has returned.
void Context::complete_locally() {
    if (observer_ != nullptr) {
        observer_->before_local_completion();
    }
    cuda.fence();
    if (channel_ != nullptr) {
        await(channel_->sources_in_use);
    }
}

PendingQuiet::PendingQuiet(Context& context)
    : segments_(context.segments()), channel_(context.channel()), tickets_(context.mailbox.last_tickets()) {
    if (context.cuda.is_incomplete()) {
        copies_.emplace(context.cuda.stream());
    }
    if (channel_ != nullptr) {
        channel_->flush(network_);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst); // as DirectSender's flush
}

bool PendingQuiet::is_done() const {
    // Waiting threads poll only the service channel and their own.
    if (!network_.done() && channel_->number() != Channel::service_number) {
        channel_->worker().poll();
    }
    return network_.done() && (!copies_ || copies_->is_reached()) &&
           std::ranges::all_of(tickets_, [&](const auto& last) {
               return Mailbox::of(segments_, last.first).has_served(last.second);
           });
}

void Context::set_batching(bool batching) {
    batching_.store(batching, std::memory_order_relaxed);
    update_fast_paths();
    if (channel_ != nullptr) {
        am->set_batching(batching);
    }
}

TrafficCounts Context::counts() const {
    TrafficCounts counts = channel_ != nullptr ? channel_->counts() : TrafficCounts{};
    counts.am_operations -= earlier_counts_.am_operations;
    counts.am_messages -= earlier_counts_.am_messages;
    counts.rma_operations -= earlier_counts_.rma_operations;
    std::ranges::transform(counts.puts, earlier_counts_.puts, counts.puts.begin(), std::minus());
    return counts;
}

} // namespace isoshmem
