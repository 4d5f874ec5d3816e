#include "routes/cuda/sender.hpp"

namespace isoshmem {

device::Stream& CudaSender::stream() {
    const std::scoped_lock lock(mutex_);
    if (!stream_) {
        stream_ = std::make_unique<device::Stream>(transport_.gpu.gpu());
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
        if (!is_incomplete_.exchange(true, std::memory_order_relaxed)) {
            transport_.note_incomplete(true);
        }
    }
    // Waiting for the stream is quicker than polling an event.
    if (transfer.done != nullptr && is_incomplete()) {
        std::unique_lock lock(mutex_);
        const Ticket so_far = started_;
        lock.unlock();
        stream_->finish();
        lock.lock();
        note_finished(so_far);
    }
}

Ticket CudaSender::mark(int) {
    const std::scoped_lock lock(mutex_);
    if (started_ > (marks_.empty() ? finished_ : marks_.back().first)) {
        marks_.emplace_back(started_, *stream_);
    }
    return started_;
}

bool CudaSender::reached(Ticket ticket) {
    const std::scoped_lock lock(mutex_);
    for (; !marks_.empty() && marks_.front().second.is_reached(); marks_.pop_front()) {
        note_finished(marks_.front().first);
    }
    return finished_ >= ticket;
}

void CudaSender::note_finished(Ticket ticket) {
    finished_ = std::max(finished_, ticket);
    if (finished_ == started_ && is_incomplete_.exchange(false, std::memory_order_release)) {
        transport_.note_incomplete(false);
    }
}

} // namespace isoshmem
