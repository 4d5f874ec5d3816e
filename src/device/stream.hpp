// A CUDA stream of the library's own. It waits for none of the program's, the default stream included, so a
// kernel that runs for long holds up no peer.
#pragma once

#include "base/work_queue.hpp"
#include "device/copier.hpp"
#include "device/gpu.hpp"

namespace isoshmem::device {

class Stream final : public Copier {
public:
    explicit Stream(const Gpu& gpu);

    void start(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from, std::ptrdiff_t from_stride,
               Blocks blocks) override;
    void finish() override;

    /// As start, but from another thread. With pageable host memory, the driver may block until the copy is
    /// over.
    void start_without_blocking(std::byte* to, std::ptrdiff_t to_stride, const std::byte* from,
                                std::ptrdiff_t from_stride, Blocks blocks);

    /// A point in the stream, for a thread that has more to do than to wait. It may outlive the stream.
    class Mark {
    public:
        explicit Mark(const Stream& stream);
        bool is_reached() const;

    private:
        const Gpu& gpu_;
        std::shared_ptr<const WorkQueue> blocking_copies_;
        std::uint64_t copies_before_;
        Gpu::Owned<cuda::EventState> event_;
    };

private:
    const Gpu& gpu_;
    Gpu::Owned<cuda::StreamState> stream_;
    std::shared_ptr<WorkQueue> blocking_copies_ = std::make_shared<WorkQueue>("copies");
};

} // namespace isoshmem::device
