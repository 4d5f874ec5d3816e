// Each operation, written once for all routes: select the route, and hand the operation to its sender.
#pragma once

#include "context/context.hpp"
#include "device/pointers.hpp"
#include "rma/staged.hpp"

namespace isoshmem {

/// Whether a call returns only when its local buffer is free again (or filled), or leaves that to quiet.
enum class Mode { blocking, non_blocking };

/// For a buffer that the program has passed. Symmetric memory needs no call of the driver.
[[gnu::always_inline]] inline MemoryKind memory_kind_of(const Segments& segments, const void* buffer) {
    if (!device::is_recognising()) [[likely]] {
        return MemoryKind::host;
    }
    if (covers(segments.device_heap(), buffer)) {
        return segments.has_keys(Segment::device) ? MemoryKind::registered_device : MemoryKind::device;
    }
    return !segments.overlaps_fixed_segment({static_cast<const std::byte*>(buffer), 1}) &&
                   device::prepare_if_on_device(buffer)
               ? MemoryKind::device
               : MemoryKind::host;
}

/// Gathers the facts for select_route that hold for long.
[[gnu::always_inline]] inline RouteQuery query_of(const Context& context, OperationKind operation, int pe,
                                                  Segment segment, MemoryKind local, std::size_t block_size) {
    const Segments& segments = context.segments();
    const bool mapped = segments.is_mapped(segment, pe);
    return {operation,
            mapped ? PeerKind::local : context.peer_kind(pe),
            mapped,
            segments.has_keys(segment),
            segment == Segment::device,
            local,
            block_size,
            !mapped && context.is_batching()};
}

[[gnu::always_inline]] inline Path path_of(const Context& context, OperationKind operation, int pe,
                                           Segment segment, MemoryKind local = MemoryKind::host,
                                           std::size_t block_size = 0) {
    RouteQuery query = query_of(context, operation, pe, segment, local, block_size);
    query.mailbox_is_polled =
        !query.mapped && query.peer == PeerKind::local && Mailbox::of(context.segments(), pe).is_polled();
    return select_route(context.policy(), query);
}

/// The route that the user is told of, which does not depend on what the peer is doing. Unlike an operation,
/// it first asks the kernel whether cma works.
inline Route reported_route(Context& context, OperationKind operation, int pe, Location remote,
                            MemoryKind local = MemoryKind::host, std::size_t block_size = 0) {
    const auto route = [&] {
        return select_route(context.policy(),
                            query_of(context, operation, pe, remote.segment, local, block_size))
            .route;
    };
    if (route() == Route::cma) {
        context.cma.probe(remote, pe);
    }
    return as_reported(route());
}

/// Calls `use` with the route's sender. Only a type that has every operation gets through here.
[[gnu::always_inline]] inline void with_sender(Context& context, Route route, const auto& use) {
    const auto checked = [&](Sender auto& sender) __attribute__((always_inline)) { use(sender); };
    switch (route) {
    case Route::direct:
        return checked(context.direct);
    case Route::rma:
        return checked(*context.rma);
    case Route::am:
        return checked(*context.am);
    case Route::cma:
        return checked(context.cma);
    case Route::mailbox:
        return checked(context.mailbox);
    case Route::cuda_copy:
        return checked(context.cuda);
    }
}

/// Calls `start` with the path's sender, and waits for the transfer if the mode says so.
[[gnu::always_inline]] inline void perform(Context& context, Path path, auto& transfer, Mode mode,
                                           const auto& start) {
    Completion done;
    transfer.done = mode == Mode::blocking ? &done : transfer.done;
    if (path.staged) [[unlikely]] {
        StagedSender sender(context, path.route);
        start(sender);
    } else {
        with_sender(context, path.route, start);
    }
    context.await(done);
}

/// A lambda that is called with a sender. Inlined, the choice of route costs a few branches and no stores.
#define ISOSHMEM_ON_SENDER [&](auto& sender) __attribute__((always_inline))

[[gnu::always_inline]] inline void put(Context& context, Transfer put, Mode mode) {
    const Path path = path_of(context, OperationKind::put, put.pe, put.remote.segment, put.memory, put.size);
    perform(context, path, put, mode, ISOSHMEM_ON_SENDER { sender.put(put); });
}

[[gnu::always_inline]] inline void get(Context& context, Transfer get, Mode mode) {
    const Path path = path_of(context, OperationKind::get, get.pe, get.remote.segment, get.memory, get.size);
    perform(context, path, get, mode, ISOSHMEM_ON_SENDER { sender.get(get); });
}

/// An atomic that no NIC has, as a loop of the NIC's compare-and-swap, so that it is atomic with the others.
void atomic_by_compare_swap(Context& context, const Atomic& atomic);

/// Only one that has a result can be blocking.
[[gnu::always_inline]] inline void atomic(Context& context, Atomic atomic, Mode mode) {
    const Route route = path_of(context, OperationKind::atomic, atomic.pe, atomic.remote.segment).route;
    if (route == Route::rma && needs_compare_swap_loop(atomic.op.kind)) [[unlikely]] {
        return atomic_by_compare_swap(context, atomic);
    }
    Completion done;
    atomic.done = mode == Mode::blocking ? &done : nullptr;
    with_sender(context, route, ISOSHMEM_ON_SENDER { sender.atomic(atomic); });
    context.await(done);
}

inline void put_strided(Context& context, StridedTransfer put, Mode mode) {
    if (put.is_dense()) {
        return isoshmem::put(context, put.contiguous(0, put.blocks.count), mode);
    }
    const Path path = path_of(context, OperationKind::strided, put.pe, put.remote.start.segment, put.memory,
                              put.blocks.size);
    perform(context, path, put, mode, ISOSHMEM_ON_SENDER { sender.put_strided(put); });
}

inline void get_strided(Context& context, StridedTransfer get, Mode mode) {
    if (get.is_dense()) {
        return isoshmem::get(context, get.contiguous(0, get.blocks.count), mode);
    }
    const Path path = path_of(context, OperationKind::strided, get.pe, get.remote.start.segment, get.memory,
                              get.blocks.size);
    perform(context, path, get, mode, ISOSHMEM_ON_SENDER { sender.get_strided(get); });
}

/// What the data of a put is to select_route, when its signal takes this route.
constexpr OperationKind put_with_signal_by(Route route) {
    return route == Route::rma ? OperationKind::put_with_nic_signal : OperationKind::put_with_cpu_signal;
}

/// The signal becomes visible only after the data, which may be empty.
inline void put_signal(Context& context, Transfer put, const Atomic& signal, Mode mode) {
    if (put.size == 0) {
        return atomic(context, signal, Mode::non_blocking);
    }
    const Route signal_route = path_of(context, OperationKind::atomic, put.pe, signal.remote.segment).route;
    const Path path =
        path_of(context, put_with_signal_by(signal_route), put.pe, put.remote.segment, put.memory, put.size);
    const bool together = path == Path{signal_route};
    perform(
        context, path, put, mode, ISOSHMEM_ON_SENDER {
            if (together) {
                return sender.put_signal(put, signal);
            }
            sender.put(put);
            sender.fence();
        });
    if (!together) {
        atomic(context, signal, Mode::non_blocking);
    }
}

} // namespace isoshmem
