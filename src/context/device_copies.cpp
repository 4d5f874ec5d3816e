#include "context/device_copies.hpp"

#include "context/gpu_access.hpp"

namespace isoshmem {

device::Stream& DeviceCopies::stream() {
    const std::scoped_lock lock(mutex_);
    if (!stream_) {
        stream_ = access_.open_stream();
    }
    return *stream_;
}

void DeviceCopies::start(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                         std::ptrdiff_t from_stride, Blocks blocks) {
    stream().start(to, to_stride, from, from_stride, blocks);
    ++started_; // only now, so that whoever sees the count finds the copy in the stream
}

void DeviceCopies::perform(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                           std::ptrdiff_t from_stride, Blocks blocks, Channel* channel) {
    stream().start(to, to_stride, from, from_stride, blocks);
    const device::Stream::Mark end(stream());
    waiting_.until([&] { return end.is_reached(); }, Awaited::transfer, channel);
}

// A slower thread may lower completed_ again, which costs only a needless wait.
void DeviceCopies::await_started() {
    if (const std::uint64_t started = started_; completed_ < started) {
        stream().finish();
        completed_ = started;
    }
}

} // namespace isoshmem
