// The fast path, which nearly all operations of a stream take: host memory that has been symmetric since
// init, a peer that is connected, and a sender that has room.
//
// It is the path of operations.hpp with the rare facts fixed, so select_route folds to a few branches. No
// operation's address escapes here, which keeps its fields in registers.
#pragma once

#include "rma/operations.hpp"

namespace isoshmem {

/// For the heap of a PE on another node, the context remembers what select_route has said, since in a stream
/// even a few branches count.
enum class FastPath { any, rma_heap, am_heap };

/// Calls `use` with the place, if the path serves its segment.
template <FastPath path>
[[gnu::always_inline]] inline bool try_locate(const Context& context, const void* address, std::size_t bytes,
                                              const auto& use) {
    if constexpr (path != FastPath::any) {
        const std::span<std::byte> heap = context.segments().local(Segment::heap);
        const std::size_t offset = offset_in(heap, address);
        if (offset >= heap.size()) [[unlikely]] {
            return false;
        }
        if (bytes > heap.size() - offset) [[unlikely]] {
            return false;
        }
        return use(Location{Segment::heap, offset});
    } else {
        return context.segments().try_locate(address, bytes, use);
    }
}

[[gnu::always_inline]] inline Route fast_route(const Context& context, OperationKind operation, int pe,
                                               Segment segment, std::size_t size) {
    const PeerKind peer = context.known_peer_kind(pe);
    const bool mapped = peer < PeerKind::remote && context.segments().base(segment, pe) != nullptr;
    return select_route(context.policy(), {.operation = operation,
                                           .peer = peer,
                                           .mapped = mapped,
                                           .block_size = size,
                                           .batching = context.is_batching()})
        .route;
}

/// Calls `start` with the route's sender. False if it has none with a fast path, or `start` says so.
template <FastPath path>
[[gnu::always_inline]] inline bool try_perform(Context& context, OperationKind kind, auto& operation,
                                               std::size_t size, Mode mode, const auto& start) {
    const Route route = path == FastPath::rma_heap ? Route::rma
                        : path == FastPath::am_heap
                            ? Route::am
                            : fast_route(context, kind, operation.pe, operation.remote.segment, size);
    const bool waits = mode == Mode::blocking && path != FastPath::am_heap; // a batch holds a copy
    Completion done;
    operation.done = waits ? &done : nullptr;
    bool started = false;
    with_sender(
        context, route, ISOSHMEM_ON_SENDER {
            if constexpr (std::invocable<decltype(start), decltype(sender)>) {
                started = start(sender);
            }
        });
    if (waits && started) {
        context.await(done);
    }
    return started;
}

/// A lambda that makes this call, for the senders that have the function.
#define ISOSHMEM_IF_SENDER_HAS(call)                                                                         \
    [&](auto& sender) __attribute__((always_inline)) -> decltype(sender.call) { return sender.call; }

// Each does nothing if it returns false.

template <FastPath path>
[[gnu::always_inline]] inline bool try_put(Context& context, Transfer put, Mode mode) {
    return try_perform<path>(context, OperationKind::put, put, put.size, mode,
                             ISOSHMEM_IF_SENDER_HAS(try_put(put)));
}

template <FastPath path>
[[gnu::always_inline]] inline bool try_get(Context& context, Transfer get, Mode mode) {
    return try_perform<path>(context, OperationKind::get, get, get.size, mode,
                             ISOSHMEM_IF_SENDER_HAS(try_get(get)));
}

template <FastPath path>
[[gnu::always_inline]] inline bool try_atomic(Context& context, Atomic atomic, Mode mode) {
    return try_perform<path>(context, OperationKind::atomic, atomic, 0, mode,
                             ISOSHMEM_IF_SENDER_HAS(try_atomic(atomic)));
}

} // namespace isoshmem
