#include "context/context.hpp"

namespace isoshmem {

Context::Context(const ContextTerms& terms, PeRange pes, Channel* channel)
    : terms_(terms), pes_(pes), channel_(channel), mail_(terms.segments, terms.waiting, terms.mail_observer),
      device_copies_(terms.gpu, terms.waiting),
      earlier_counts_(channel != nullptr ? channel->counts() : TrafficCounts{}) {
    if (channel_ != nullptr) {
        channel_->reset_haste(); // it may have served another context
    }
}

void Context::reject_pe(int pe) const {
    fail("pe {} is out of range: the {} has {} PEs. Use a number from 0 to {}.", pe,
         pes_.is_world(terms_.layout.n_pes()) ? "job" : "context's team", pes_.size(), pes_.size() - 1);
}

Route Context::route(Location at, int pe, Traffic traffic) const {
    const std::byte* const mapped =
        traffic == Traffic::atomic ? mapped_for_atomics(at, pe) : segments().mapped_for_gpu(at, pe);
    if (mapped != nullptr) {
        return Route::direct;
    }
    if (!is_mate(pe) || (traffic == Traffic::atomic && atomics_by_nic(at))) {
        return channel_->route(pe, traffic_to(at, traffic));
    }
    return traffic != Traffic::atomic && terms_.cross_memory.reaches(at, pe) ? Route::cma : Route::am;
}

void Context::await(const Completion& completion) {
    terms_.waiting.until([&] { return completion.done(); }, Awaited::transfer, channel_);
}

void Context::fence() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_fence();
    }
    // A later store to a mate passes through nothing that could hold it back.
    mail_.complete();
    device_copies_.complete();
    if (channel_ != nullptr && channel_->may_be_incomplete()) {
        channel_->fence();
        if (terms_.atomics_by_nic) { // likewise
            Completion done;
            channel_->complete(done, [this](int pe) { return is_mate(pe); });
            await(done);
        }
    }
    // Keeps direct stores ahead of later ones. Pairs with the acquire of the target's wait.
    std::atomic_thread_fence(std::memory_order_release);
}

void Context::complete_indirect_operations() {
    if (observer_ != nullptr) [[unlikely]] {
        observer_->before_completion(std::nullopt);
    }
    mail_.complete();
    device_copies_.complete();
    if (channel_ != nullptr && channel_->may_be_incomplete()) {
        Completion done;
        channel_->complete(done);
        await(done);
    }
}

void Context::quiet() {
    complete_indirect_operations();
    // Completion also means visible before this thread's next load, which takes a full fence.
    std::atomic_thread_fence(std::memory_order_seq_cst);
}

void Context::quiet(std::span<const int> pes) {
    for (const int pe : pes) {
        if (observer_ != nullptr) {
            observer_->before_completion(pe);
        }
        mail_.complete(pe);
    }
    device_copies_.complete();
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
    if (channel_ != nullptr) {
        channel_->allow_haste(!batching);
        if (!batching) {
            channel_->send_open_batches();
        }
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
