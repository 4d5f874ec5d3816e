#include "device/stream.hpp"

namespace isoshmem::device {

using cuda::Driver;
using cuda::Result;

namespace {

void check_copying(Result result) {
    if (result != Result::success) {
        fail("CUDA cannot copy to or from the GPU ({}). {}", cuda::describe(result),
             result == Result::invalid_value
                 ? "Check the count, and that the buffer has not been freed."
                 : "Check that no kernel has failed, and call shmem_finalize before CUDA shuts down.");
    }
}

} // namespace

Stream::Stream(const Gpu& gpu) : gpu_(gpu) {
    cuda::Stream stream = nullptr;
    // Other PEs wait for these copies, so they go ahead of the program's work. The driver clamps the number.
    constexpr int highest_priority = -1000;
    cuda::check(gpu.call(&Driver::stream_create, &stream, cuda::stream_non_blocking, highest_priority),
                "create a stream");
    stream_ = {stream, [&gpu](cuda::Stream dying) { gpu.call(&Driver::stream_destroy, dying); }};
}

void Stream::start(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
                   Blocks blocks) {
    const Gpu::Scope scope(gpu_);
    if (const auto width = static_cast<std::ptrdiff_t>(blocks.size);
        blocks.count > 1 && to_stride >= width && from_stride >= width) {
        const cuda::Copy2d rows{{.address = cuda::address_of(from), .pitch = std::size_t(from_stride)},
                                {.address = cuda::address_of(to), .pitch = std::size_t(to_stride)},
                                blocks.size,
                                blocks.count};
        // The driver refuses very long pitches, and within a GPU it may refuse any that it did not choose.
        if (const Result result = cuda::driver().copy_2d(&rows, stream_.get());
            result != Result::invalid_value) {
            return check_copying(result);
        }
    }
    for (std::ptrdiff_t block = 0; block < static_cast<std::ptrdiff_t>(blocks.count); ++block) {
        check_copying(cuda::driver().copy(cuda::address_of(to + block * to_stride),
                                          cuda::address_of(from + block * from_stride), blocks.size,
                                          stream_.get()));
    }
}

void Stream::start_without_blocking(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                                    std::ptrdiff_t from_stride, Blocks blocks) {
    blocking_copies_->add([=, this, call = current_call] {
        current_call = call; // for its errors
        start(to, to_stride, from, from_stride, blocks);
        check_copying(gpu_.call(&Driver::stream_synchronize, stream_.get()));
    });
}

void Stream::finish() {
    blocking_copies_->await(blocking_copies_->added());
    check_copying(gpu_.call(&Driver::stream_synchronize, stream_.get()));
}

Stream::Mark::Mark(const Stream& stream)
    : gpu_(stream.gpu_), blocking_copies_(stream.blocking_copies_),
      copies_before_(blocking_copies_->added()) {
    cuda::Event event = nullptr;
    check_copying(gpu_.call(&Driver::event_create, &event, cuda::event_disable_timing));
    event_ = {event, [&gpu = gpu_](cuda::Event dying) { gpu.call(&Driver::event_destroy, dying); }};
    check_copying(gpu_.call(&Driver::event_record, event, stream.stream_.get()));
}

bool Stream::Mark::is_reached() const {
    const Result result = gpu_.call(&Driver::event_query, event_.get());
    if (result != Result::not_ready) {
        check_copying(result);
    }
    return result == Result::success && blocking_copies_->has_finished(copies_before_);
}

} // namespace isoshmem::device
