#include "context/context.hpp"

namespace isoshmem {

Context::Context(const ContextTerms& terms, PeRange pes, Channel* channel)
    : terms_(terms), pes_(pes), channel_(channel),
      earlier_counts_(channel != nullptr ? channel->counts() : TrafficCounts{}) {}

void Context::reject_pe(int pe) const {
    fail("pe {} is out of range: the {} has {} PEs. Use a number from 0 to {}.", pe,
         pes_.is_world(terms_.layout.n_pes()) ? "job" : "context's team", pes_.size(), pes_.size() - 1);
}

Route Context::route(Location at, int pe, Traffic traffic) const {
    const std::byte* const mapped =
        traffic == Traffic::atomic ? mapped_for_atomics(at, pe) : segments().mapped(at, pe);
    return mapped != nullptr ? Route::direct : channel_->route(pe, traffic);
}

void Context::await(const Completion& completion) {
    terms_.waiting.until([&] { return completion.done(); }, Awaited::transfer, channel_);
}

void Context::fence() {
    if (channel_ != nullptr && channel_->may_be_incomplete()) {
        channel_->fence();
        if (terms_.network_within_node) {
            // A later direct store to such a PE passes through no link that could hold it back.
            Completion done;
            channel_->complete(done, [this](int pe) { return terms_.layout.on_my_node(pe); });
            await(done);
        }
    }
    // Keeps direct stores ahead of later ones. Pairs with the acquire of the target's wait.
    std::atomic_thread_fence(std::memory_order_release);
}

void Context::complete_network_operations() {
    if (channel_ != nullptr && channel_->may_be_incomplete()) {
        Completion done;
        channel_->complete(done);
        await(done);
    }
}

void Context::quiet() {
    complete_network_operations();
    // Completion also means visible before this thread's next load, which takes a full fence.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Context::quiet(std::span<const int> pes) {
    if (channel_ != nullptr) {
        Completion done;
        for (const int pe : pes) {
            channel_->complete(done, pe);
        }
        await(done);
    }
    std::atomic_thread_fence(std::memory_order_seq_cst); // as above
}

void Context::set_batching(bool batching) {
    batching_.store(batching, std::memory_order_relaxed);
    if (!batching && channel_ != nullptr) {
        channel_->send_open_batches();
    }
}

TrafficCounts Context::counts() const {
    const TrafficCounts all = channel_ != nullptr ? channel_->counts() : TrafficCounts{};
    return {all.am_operations - earlier_counts_.am_operations, all.am_messages - earlier_counts_.am_messages,
            all.rma_operations - earlier_counts_.rma_operations};
}

} // namespace isoshmem
