// The cuda_copy route: the GPU copies between device memory and memory that is mapped here or open by CUDA
// IPC. Each context has its own stream, from its first copy on.
#pragma once

#include "device/stream.hpp"
#include "routes/transport.hpp"

#include <list>

namespace isoshmem {

class CudaSender final : public Sender {
public:
    explicit CudaSender(Transport& transport) : transport_(transport) {}

    void put_strided(const StridedTransfer& put) override { copy(mapped(put), put.local, put); }
    void get_strided(const StridedTransfer& get) override { copy(get.local, mapped(get), get); }

    // Its operands are always in host memory.
    void atomic(const Atomic& atomic) override {
        apply_atomic(atomic.op, transport_.segments.mapped(atomic.remote, atomic.pe), atomic.result);
    }

    Ticket mark(int pe) override;
    bool reached(Ticket ticket) override;
    bool holds_sources() override { return is_incomplete() && !reached(mark(every_pe)); }

    device::Stream& stream();

private:
    Strided<std::byte*> mapped(const StridedTransfer& transfer) const;
    void copy(Strided<std::byte*> to, Strided<std::byte*> from, const StridedTransfer& transfer);
    void note_finished(Ticket ticket);

    Transport& transport_;
    std::mutex mutex_;
    std::unique_ptr<device::Stream> stream_;

    // A ticket is a count of copies.
    Ticket started_ = 0;
    Ticket finished_ = 0;
    std::list<std::pair<Ticket, device::Stream::Mark>> marks_;
};

} // namespace isoshmem
