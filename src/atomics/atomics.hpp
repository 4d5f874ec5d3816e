// An atomic operation, written once for all routes.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

/// An atomic that no NIC has, as a loop of the NIC's compare-and-swap, so that it is atomic with the others.
void atomic_by_compare_swap(Context& context, const Atomic& atomic);

/// Only one that has a result can be blocking.
inline void atomic(Context& context, Atomic atomic, Mode mode) {
    const Route route = context.path(OperationKind::atomic, atomic.pe, atomic.remote.segment).route;
    if (route == Route::rma && needs_compare_swap_loop(atomic.op.kind)) [[unlikely]] {
        return atomic_by_compare_swap(context, atomic);
    }
    Completion done;
    atomic.done = mode == Mode::blocking ? &done : nullptr;
    context.sender(route).atomic(atomic);
    context.await(done);
}

} // namespace isoshmem
