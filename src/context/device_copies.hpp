// One context's copies to and from device memory, on a stream that it gets when it first needs one.
#pragma once

#include "base/copy.hpp"
#include "context/waiting.hpp"

#include <memory>

namespace isoshmem {

class GpuAccess;

namespace device {
class Stream;
}

class DeviceCopies {
public:
    DeviceCopies(GpuAccess& access, Waiting& waiting) : access_(access), waiting_(waiting) {}

    /// As copy_blocks. It is over after the next complete.
    void start(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
               Blocks blocks);

    /// The same, but it waits, and keeps the network moving meanwhile.
    void perform(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                 Blocks blocks, Channel* channel);

    void complete() {
        // A thread whose quiet must cover another's copy has synchronised with that thread, so it sees the
        // count.
        if (started_.load(std::memory_order_relaxed) != 0) [[unlikely]] {
            await_started();
        }
    }

private:
    device::Stream& stream();
    void await_started();

    std::atomic<std::uint64_t> started_ = 0;
    std::atomic<std::uint64_t> completed_ = 0;
    GpuAccess& access_;
    Waiting& waiting_;
    std::mutex mutex_;
    std::shared_ptr<device::Stream> stream_;
};

} // namespace isoshmem
