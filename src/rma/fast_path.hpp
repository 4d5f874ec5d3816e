// The fast path, which nearly all operations of a stream take: host memory that has been symmetric since
// init, a peer that is connected, and a sender that has room.
//
// It is the path of operations.hpp with the rare facts fixed, so select_route folds to a few branches. No
// operation's address escapes here, which keeps its fields in registers.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem {

/// Calls `start` with the route's sender. False if it has none with a fast path, or `start` says so.
[[gnu::always_inline]] inline bool try_perform(Context& context, OperationKind kind, auto& operation,
                                               std::size_t size, Mode mode, const auto& start) {
    const int pe = operation.pe;
    const PeerKind peer = context.known_peer_kind(pe);
    const bool mapped =
        peer < PeerKind::remote && context.segments().base(operation.remote.segment, pe) != nullptr;
    const Route route = select_route(context.policy(), {.operation = kind,
                                                        .peer = peer,
                                                        .mapped = mapped,
                                                        .block_size = size,
                                                        .batching = context.is_batching()})
                            .route;
    Completion done;
    operation.done = mode == Mode::blocking ? &done : nullptr;
    bool started = false;
    with_sender(
        context, route, ISOSHMEM_ON_SENDER {
            if constexpr (std::invocable<decltype(start), decltype(sender)>) {
                started = start(sender);
            }
        });
    if (mode == Mode::blocking && started) {
        context.await(done);
    }
    return started;
}

/// A lambda that makes this call, for the senders that have the function.
#define ISOSHMEM_IF_SENDER_HAS(call)                                                                         \
    [&](auto& sender) __attribute__((always_inline)) -> decltype(sender.call) { return sender.call; }

// Each does nothing if it returns false.

[[gnu::always_inline]] inline bool try_put(Context& context, Transfer put, Mode mode) {
    return try_perform(context, OperationKind::put, put, put.size, mode,
                       ISOSHMEM_IF_SENDER_HAS(try_put(put)));
}

[[gnu::always_inline]] inline bool try_get(Context& context, Transfer get, Mode mode) {
    return try_perform(context, OperationKind::get, get, get.size, mode,
                       ISOSHMEM_IF_SENDER_HAS(try_get(get)));
}

[[gnu::always_inline]] inline bool try_atomic(Context& context, Atomic atomic, Mode mode) {
    return try_perform(context, OperationKind::atomic, atomic, 0, mode,
                       ISOSHMEM_IF_SENDER_HAS(try_atomic(atomic)));
}

} // namespace isoshmem
