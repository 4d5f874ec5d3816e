// Transfers of device memory on a route that carries only host memory. They go in pieces, through pinned
// packets at each end that is on a device, so that the copies by the GPUs overlap with the route's.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

/// Wraps the sender of that route, which also does the ordering and completion.
class StagedSender {
public:
    StagedSender(Context& context, Route route) : context_(context), route_(route) {}

    void put(Transfer put) { put_strided(StridedTransfer::of(put)); }
    void get(Transfer get) { get_strided(StridedTransfer::of(get)); }
    void put_strided(const StridedTransfer& put);
    void get_strided(const StridedTransfer& get);
    void put_signal(const Transfer& put, const Atomic& signal) { put_fence_signal(*this, put, signal); }
    void atomic(const Atomic& atomic);
    void fence();

private:
    Context& context_;
    Route route_;
};

} // namespace isoshmem
