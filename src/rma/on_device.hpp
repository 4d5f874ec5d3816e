// Put and get where one end, or both, is device memory.
//
//     The remote end is      Path
//     mapped, or open by IPC one copy by the GPU
//     in reach of a NIC      the rma route; for a local end on the device, only from the heap, by GPUDirect
//     anything else          in pieces, through pinned packets at each end that is on a device
#pragma once

#include "rma/transfer.hpp"

namespace isoshmem {

struct DeviceTransfer {
    Strided<Location> remote;
    Strided<std::byte*> local; ///< a put only reads it
    bool local_on_device;
    Blocks blocks;
    int pe;
    Mode mode;
};

void device_put(Context& context, const DeviceTransfer& transfer);
void device_get(Context& context, const DeviceTransfer& transfer);

} // namespace isoshmem
