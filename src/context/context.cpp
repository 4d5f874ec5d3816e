#include "context/context.hpp"

namespace isoshmem {

Context::Context(Routes& routes, PeRange pes, RouteTable& table)
    : segments_(routes.transport.segments), entries_(table.entries()), pes_(std::move(pes)),
      world_pes_(pes_.is_world(routes.transport.layout.n_pes()) ? static_cast<unsigned>(pes_.size()) : 0),
      senders_(table.asynchronous_senders()), routes_(routes), table_(table), earlier_counts_(counts()) {
    if (table.channel != nullptr) {
        worker_ = &table.channel->worker;
        own_source_ = worker_->own_source();
        table.channel->am.reset();
    }
    update_hot_path();
}

void Context::set_observer(ContextObserver* observer) {
    observer_ = observer;
    update_hot_path();
}

void Context::set_batching(bool batching) {
    batching_.store(batching, std::memory_order_relaxed);
    update_hot_path();
    if (table_.channel != nullptr) {
        table_.channel->am.set_batching(batching);
    }
}

void Context::update_hot_path() {
    const auto set = [&](OperationKind operation, Column column) {
        columns_.at(static_cast<std::size_t>(operation))
            .store(observer_ != nullptr ? Column::observed : column, std::memory_order_relaxed);
    };
    set(OperationKind::put, is_batching() ? Column::put_in_session : Column::put);
    set(OperationKind::get, Column::get);
    set(OperationKind::atomic, Column::atomic);
    if (const Channel* const channel = table_.channel) {
        hot_limits_[0].store(channel->rma.hot_limit(), std::memory_order_relaxed);
        hot_limits_[1].store(
            std::min(channel->am.hot_limit(), is_batching() ? longest_batched_put : SIZE_MAX),
            std::memory_order_relaxed);
    }
}

void Context::note_slow_path(OperationKind operation, int pe, Segment segment) {
    slow_operations_.store(slow_operations() + 1, std::memory_order_relaxed);
    if (const Column column = column_of(operation); segment < Segment::control &&
                                                    column != Column::observed &&
                                                    entry(pe).route(column) == Route::unknown) {
        table_.remember(column, pe);
    }
}

Route Context::reported_route(OperationKind operation, int pe, Location remote, MemoryKind local,
                              std::size_t block_size) const {
    const auto route = [&] {
        return table_.path(operation, pe, remote.segment, local, block_size, is_batching(), false).route;
    };
    if (const Route first = route(); first != Route::cma) {
        return as_reported(first);
    }
    table_.cma.probe(remote, pe);
    return as_reported(route());
}

void Context::reject_pe(int pe) const {
    fail("pe {} is out of range: the {} has {} PEs. Use a number from 0 to {}.", pe,
         pes_.is_world(layout().n_pes()) ? "job" : "context's team", pes_.size(), pes_.size() - 1);
}

[[gnu::noinline]] void Context::wait_for(const Completion& done) const {
    await([&] { return done.done(); });
}

// Takes a ticket from every sender before it waits for any.
[[gnu::always_inline]] inline void Context::complete(const auto& start) const {
    struct Marked {
        Sender* sender;
        Ticket ticket;
    };
    std::array<Marked, route_count> tickets;
    std::size_t count = 0;
    for (Sender* const sender : senders_) {
        if (const Ticket ticket = sender->is_incomplete() ? start(*sender) : 0; ticket != 0) {
            tickets[count++] = {sender, ticket};
        }
    }
    while (count != 0) {
        --count;
        isoshmem::await(progress(), *tickets[count].sender, tickets[count].ticket);
    }
}

void Context::fence() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_fence();
    }
    complete([](Sender& sender) { return sender.fence(); });
    std::atomic_thread_fence(std::memory_order_release); // for stores; pairs with the acquire of a wait
}

// What cma could not copy has gone by the mailbox.
void Context::fence(Route route) const {
    Sender& first = sender(route == Route::cma ? Route::mailbox : route);
    isoshmem::await(progress(), first, first.is_incomplete() ? first.fence() : 0);
    std::atomic_thread_fence(std::memory_order_release); // as above
}

void Context::complete_indirect_operations() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_completion(std::nullopt);
    }
    complete([](Sender& sender) { return sender.mark(every_pe); });
}

// For a store, complete means visible before this thread's next load, which takes a full fence.
[[gnu::flatten]] void Context::quiet() {
    complete_indirect_operations();
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Context::quiet(std::span<const int> pes) {
    Flush flush;
    for (const int pe : pes) {
        if (observer_ != nullptr) {
            observer_->before_completion(pe);
        }
        flush.add(table_, pe);
    }
    flush.await(progress());
    std::atomic_thread_fence(std::memory_order_seq_cst); // as above
}

Flush Context::start_quiet() const {
    Flush flush;
    flush.add(table_);
    std::atomic_thread_fence(std::memory_order_seq_cst); // as above
    return flush;
}

void Context::complete_locally() {
    if (observer_ != nullptr) {
        observer_->before_local_completion();
    }
    await([&] { return std::ranges::none_of(senders_, &Sender::holds_sources); });
}

TrafficCounts Context::counts() const {
    if (table_.channel == nullptr) {
        return {};
    }
    const std::scoped_lock lock(table_.channel->worker);
    return table_.channel->worker.counts;
}

} // namespace isoshmem
