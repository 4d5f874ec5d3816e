// What a PE knows of all PEs' device heaps.
#pragma once

#include "device/copier.hpp"
#include "heap/window_table.hpp"

#include <map>

namespace isoshmem {

struct DeviceSegment {
    std::span<std::byte> own;
    device::Copier* copier;             ///< executes other PEs' requests
    Window peers;                       ///< has keys only where the job uses GPUDirect
    std::map<int, std::byte*> opened{}; ///< by PE: this one's heap, and those of the peers that IPC reaches
};

} // namespace isoshmem
