// Each put and get, written once for all routes: select the route, and hand the operation to its sender.
#pragma once

#include "atomics/atomics.hpp"
#include "device/pointers.hpp"
#include "rma/staged.hpp"

namespace isoshmem {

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

/// Hands a transfer to the path's sender, and waits for it if the mode says so.
template <class Kind>
void perform(Context& context, Path path, Kind transfer, Mode mode, void (Sender::*start)(const Kind&)) {
    Completion done;
    transfer.done = mode == Mode::blocking ? &done : transfer.done;
    if (path.staged) [[unlikely]] {
        StagedSender staged(context, context.sender(path.route));
        (staged.*start)(transfer);
    } else {
        (context.sender(path.route).*start)(transfer);
    }
    context.await(done);
}

inline void put(Context& context, const Transfer& put, Mode mode, OperationKind kind = OperationKind::put) {
    perform(context, context.path(kind, put.pe, put.remote.segment, put.memory, put.size), put, mode,
            &Sender::put);
}

inline void get(Context& context, const Transfer& get, Mode mode, OperationKind kind = OperationKind::get) {
    perform(context, context.path(kind, get.pe, get.remote.segment, get.memory, get.size), get, mode,
            &Sender::get);
}

inline Path path_of(const Context& context, const StridedTransfer& transfer) {
    return context.path(transfer.scale ? OperationKind::accumulate : OperationKind::strided, transfer.pe,
                        transfer.remote.start.segment, transfer.memory, transfer.blocks.size);
}

inline void put_strided(Context& context, const StridedTransfer& put, Mode mode) {
    put.is_dense() ? isoshmem::put(context, put.contiguous(0, put.blocks.count), mode)
                   : perform(context, path_of(context, put), put, mode, &Sender::put_strided);
}

inline void get_strided(Context& context, const StridedTransfer& get, Mode mode) {
    get.is_dense() ? isoshmem::get(context, get.contiguous(0, get.blocks.count), mode)
                   : perform(context, path_of(context, get), get, mode, &Sender::get_strided);
}

/// What the data of a put is to select_route, when its signal takes this route.
constexpr OperationKind put_with_signal_by(Route route) {
    return route == Route::rma ? OperationKind::put_with_nic_signal : OperationKind::put_with_cpu_signal;
}

/// The signal becomes visible only after the data, which may be empty.
inline void put_signal(Context& context, Transfer put, const Atomic& signal, Mode mode) {
    if (put.size != 0) {
        const Route signal_route = context.path(OperationKind::atomic, put.pe, signal.remote.segment).route;
        const Path path =
            context.path(put_with_signal_by(signal_route), put.pe, put.remote.segment, put.memory, put.size);
        Completion done;
        put.done = mode == Mode::blocking ? &done : put.done;
        if (path == Path{signal_route} && context.sender(path.route).put_signal(put, signal)) {
            return context.await(done);
        }
        perform(context, path, put, mode, &Sender::put);
        context.fence(path.route);
    }
    atomic(context, signal, Mode::non_blocking);
}

} // namespace isoshmem
