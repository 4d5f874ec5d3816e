#include "transport/cuda/sender.hpp"

#include "transport/transport.hpp"

namespace isoshmem {

device::Stream& CudaSender::stream() {
    const std::scoped_lock lock(mutex_);
    if (!stream_) {
        stream_ = transport_.gpu.open_stream();
    }
    return *stream_;
}

Strided<std::byte*> CudaSender::mapped(const StridedTransfer& transfer) const {
    return {transport_.segments.mapped_for_gpu(transfer.remote.start, transfer.pe), transfer.remote.stride};
}

void CudaSender::copy(Strided<std::byte*> to, Strided<std::byte*> from, const StridedTransfer& transfer) {
    // CUDA does not allow a copy onto itself.
    if (to.start != from.start || to.stride != from.stride) {
        const bool may_be_pageable =
            transfer.memory == MemoryKind::host || transfer.remote.start.segment != Segment::device;
        if (may_be_pageable && transfer.done == nullptr) {
            stream().start_without_blocking(to.start, to.stride, from.start, from.stride, transfer.blocks);
        } else {
            stream().start(to.start, to.stride, from.start, from.stride, transfer.blocks);
        }
        const std::scoped_lock lock(mutex_);
        ++started_; // only now, so that whoever sees the count finds the copy in the stream
        if (!incomplete_.exchange(true, std::memory_order_relaxed)) {
            transport_.note_incomplete(true);
        }
    }
    // Waiting for the stream is quicker than polling an event.
    if (transfer.done != nullptr) {
        fence();
    }
}

void CudaSender::await_copies() {
    std::unique_lock lock(mutex_);
    const std::uint64_t so_far = started_;
    lock.unlock();
    stream_->finish();
    lock.lock();
    if (started_ == so_far && incomplete_.exchange(false, std::memory_order_release)) {
        transport_.note_incomplete(false);
    }
}

} // namespace isoshmem
