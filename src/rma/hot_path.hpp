// The one attempt that follows a look-up in the route table. Nearly all operations of a stream end here.
//
// No operation's address escapes, which keeps its fields in registers. Each function returns false if it has
// done nothing.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem {

/// `post` takes the Completion for the local buffer.
[[gnu::always_inline]] inline bool try_on_nic(const Context& context, Mode mode, Completion* otherwise,
                                              const auto& post) {
    if (mode == Mode::non_blocking) {
        return post(otherwise) != fabric::Post::retry;
    }
    Completion done;
    const fabric::Post outcome = post(&done);
    if (outcome == fabric::Post::pending) [[unlikely]] {
        context.await(done);
    }
    return outcome != fabric::Post::retry;
}

/// Static data is the one segment of the table's that a PE may not have shared with its node.
[[gnu::always_inline]] inline std::byte* mapped_by_table(const Context& context, int pe, Location remote) {
    std::byte* const base = context.segments().base(remote.segment, pe);
    return base != nullptr ? base + remote.offset : nullptr;
}

[[gnu::always_inline]] inline bool is_shared(const Context& context, Location remote) {
    return remote.segment != Segment::statics || context.transport().statics_are_shared;
}

template <Route route>
[[gnu::always_inline]] inline bool try_put(const Context& context, const Transfer& put, Mode mode) {
    if constexpr (route == Route::direct) {
        std::byte* const dest = mapped_by_table(context, put.pe, put.remote);
        return dest != nullptr && (copy_bytes(dest, put.local, put.size), true);
    } else if (put.size > sizeof(std::uint64_t) && put.size > context.hot_limit(route)) {
        return false;
    } else if constexpr (route == Route::am) {
        const RouteTable::Entry& entry = context.entry(put.pe);
        return is_shared(context, put.remote) && entry.am->try_put(context.worker(), put, entry.rank);
    } else {
        Worker& worker = context.worker();
        nic::Queue& queue = *context.entry(put.pe).rma;
        return try_on_nic(context, mode, &worker.sources_in_use,
                          [&](Completion* done) { return queue.try_put(worker, put, done); });
    }
}

template <Route route>
[[gnu::always_inline]] inline bool try_get(const Context& context, const Transfer& get, Mode mode) {
    if constexpr (route == Route::direct) {
        const std::byte* const source = mapped_by_table(context, get.pe, get.remote);
        if (source != nullptr) {
            copy_bytes(get.local, source, get.size);
            std::atomic_thread_fence(std::memory_order_acquire); // as DirectSender's get
        }
        return source != nullptr;
    } else {
        return route == Route::rma && get.size <= longest_network_piece &&
               try_on_nic(context, mode, nullptr, [&](Completion* done) {
                   return context.entry(get.pe).rma->try_get(context.worker(), get, done);
               });
    }
}

template <Route route>
[[gnu::always_inline]] inline bool try_atomic(const Context& context, const Atomic& atomic, Mode mode) {
    if constexpr (route == Route::direct) {
        std::byte* const target = mapped_by_table(context, atomic.pe, atomic.remote);
        return target != nullptr && (apply_atomic(atomic.op, target, atomic.result), true);
    } else if constexpr (route == Route::am) {
        const RouteTable::Entry& entry = context.entry(atomic.pe);
        return atomic.result == nullptr && is_shared(context, atomic.remote) &&
               entry.am->try_atomic(context.worker(), atomic, entry.rank);
    } else {
        return !needs_compare_swap_loop(atomic.op.kind) &&
               try_on_nic(context, mode, nullptr, [&](Completion* done) {
                   return context.entry(atomic.pe).rma->try_atomic(context.worker(), atomic, done);
               });
    }
}

} // namespace isoshmem
