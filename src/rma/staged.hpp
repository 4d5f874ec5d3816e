// Transfers of device memory on a route that carries only host memory. They go in pieces, through pinned
// packets at each end that is on a device, so that the copies by the GPUs overlap with the route's.
#pragma once

#include "context/context.hpp"

namespace isoshmem {

/// Wraps the sender of that route, which also does the ordering and completion.
class StagedSender final : public Sender {
public:
    StagedSender(Context& context, Sender& inner) : context_(context), inner_(inner) {}

    void put_strided(const StridedTransfer& put) override;
    void get_strided(const StridedTransfer& get) override;
    void atomic(const Atomic& atomic) override { inner_.atomic(atomic); }

private:
    Context& context_;
    Sender& inner_;
};

} // namespace isoshmem
