// The cuda_copy route: the GPU copies between device memory and memory that is mapped here or open by CUDA
// IPC. Each context has its own stream, from its first copy on.
#pragma once

#include "device/stream.hpp"
#include "transport/shm/direct_sender.hpp"

#include <mutex>

namespace isoshmem {

struct Transport;

class CudaSender {
public:
    CudaSender(Transport& transport, DirectSender& direct) : transport_(transport), direct_(direct) {}

    void put(Transfer put) { put_strided(StridedTransfer::of(put)); }
    void get(Transfer get) { get_strided(StridedTransfer::of(get)); }
    void put_strided(const StridedTransfer& put) { copy(mapped(put), put.local, put); }
    void get_strided(const StridedTransfer& get) { copy(get.local, mapped(get), get); }
    void put_signal(const Transfer& put, const Atomic& signal) { put_fence_signal(*this, put, signal); }
    void atomic(Atomic atomic) { direct_.atomic(atomic); } // its operands are always in host memory

    // The stream does not order a later store by the CPU, so a fence must complete.
    void fence() {
        if (is_incomplete()) [[unlikely]] {
            await_copies();
        }
    }
    void flush(Completion&, std::optional<int>) { fence(); }

    // The acquire pairs with the release of another thread that has completed the copies.
    bool is_incomplete() const { return incomplete_.load(std::memory_order_acquire); }

    device::Stream& stream();

private:
    Strided<std::byte*> mapped(const StridedTransfer& transfer) const;
    void copy(Strided<std::byte*> to, Strided<std::byte*> from, const StridedTransfer& transfer);
    void await_copies();

    Transport& transport_;
    DirectSender& direct_;
    std::atomic<bool> incomplete_ = false;
    std::mutex mutex_;
    std::uint64_t started_ = 0;
    std::shared_ptr<device::Stream> stream_;
};

} // namespace isoshmem
