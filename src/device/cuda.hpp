// The part of the CUDA driver's interface that we use, loaded on first use.
//
// It is declared here so that the build needs no toolkit. tests/device/declarations.cpp compares each line
// with cuda.h.
#pragma once

#include "base/shared_library.hpp"

#include <array>
#include <cstddef>
#include <cstdint>

namespace isoshmem::cuda {

using Device = int;
using Address = unsigned long long;
using Context = struct ContextState*;
using Stream = struct StreamState*;
using Event = struct EventState*;

enum class Result {
    success = 0,
    invalid_value = 1,
    out_of_memory = 2,
    not_initialized = 3,
    no_device = 100,
    invalid_device = 101,
    invalid_context = 201,
    peer_access_unsupported = 217,
    invalid_handle = 400,
    not_ready = 600,
    illegal_address = 700,
};

enum class DeviceAttribute { unified_addressing = 41, gpudirect_rdma = 116, dma_buf = 124 };
enum class PointerAttribute { context = 1, memory_type = 2, sync_memops = 6, is_managed = 8 };
enum class MemoryType { unknown = 0, host = 1, device = 2, unified = 4 };
enum class CaptureMode { global = 0, relaxed = 2 };

/// The handles of the two default streams.
constexpr std::uintptr_t stream_legacy = 1;
constexpr std::uintptr_t stream_per_thread = 2;

constexpr unsigned stream_non_blocking = 1;
constexpr unsigned event_disable_timing = 2;
constexpr unsigned host_register_portable = 1;
constexpr unsigned ipc_lazy_enable_peer_access = 1;

struct IpcHandle {
    std::array<char, 64> opaque;
};

struct Copy2d {
    struct Side {
        std::size_t x = 0;
        std::size_t y = 0;
        MemoryType type = MemoryType::unified;
        void* host = nullptr;
        Address address = 0;
        void* array = nullptr;
        std::size_t pitch = 0;
    };

    Side source;
    Side dest;
    std::size_t width;
    std::size_t height;
};

inline Address address_of(const void* pointer) {
    return reinterpret_cast<std::uintptr_t>(pointer);
}

inline std::byte* pointer_to(Address address) {
    return reinterpret_cast<std::byte*>(address);
}

class Driver : SharedLibrary {
    static void* load();

public:
    Driver() : SharedLibrary(load(), "an NVIDIA driver for CUDA 11 or later") {}

    Result (*error_string)(Result, const char**) = find("cuGetErrorString");
    Result (*init)(unsigned) = find("cuInit");
    Result (*device_count)(int*) = find("cuDeviceGetCount");
    Result (*device_get)(Device*, int) = find("cuDeviceGet");
    Result (*device_attribute)(int*, DeviceAttribute, Device) = find("cuDeviceGetAttribute");
    Result (*device_bus_id)(char*, int, Device) = find("cuDeviceGetPCIBusId");
    Result (*primary_retain)(Context*, Device) = find("cuDevicePrimaryCtxRetain");
    Result (*primary_release)(Device) = find("cuDevicePrimaryCtxRelease_v2");
    Result (*context_current)(Context*) = find("cuCtxGetCurrent");
    Result (*context_set)(Context) = find("cuCtxSetCurrent");
    Result (*context_push)(Context) = find("cuCtxPushCurrent_v2");
    Result (*context_pop)(Context*) = find("cuCtxPopCurrent_v2");
    Result (*context_device)(Device*) = find("cuCtxGetDevice");
    Result (*exchange_capture_mode)(CaptureMode*) = find("cuThreadExchangeStreamCaptureMode");
    Result (*memory_info)(std::size_t*, std::size_t*) = find("cuMemGetInfo_v2");
    Result (*allocate)(Address*, std::size_t) = find("cuMemAlloc_v2");
    Result (*free)(Address) = find("cuMemFree_v2");
    Result (*host_register)(void*, std::size_t, unsigned) = find("cuMemHostRegister_v2");
    Result (*host_unregister)(void*) = find("cuMemHostUnregister");
    Result (*ipc_export)(IpcHandle*, Address) = find("cuIpcGetMemHandle");
    Result (*ipc_open)(Address*, IpcHandle, unsigned) = find("cuIpcOpenMemHandle_v2");
    Result (*ipc_close)(Address) = find("cuIpcCloseMemHandle");
    Result (*pointer_attributes)(unsigned, PointerAttribute*, void**,
                                 Address) = find("cuPointerGetAttributes");
    Result (*pointer_set)(const void*, PointerAttribute, Address) = find("cuPointerSetAttribute");
    Result (*stream_create)(Stream*, unsigned, int) = find("cuStreamCreateWithPriority");
    Result (*stream_destroy)(Stream) = find("cuStreamDestroy_v2");
    Result (*stream_synchronize)(Stream) = find("cuStreamSynchronize");
    Result (*copy)(Address, Address, std::size_t, Stream) = find("cuMemcpyAsync");
    Result (*copy_2d)(const Copy2d*, Stream) = find("cuMemcpy2DAsync_v2");
    Result (*event_create)(Event*, unsigned) = find("cuEventCreate");
    Result (*event_destroy)(Event) = find("cuEventDestroy_v2");
    Result (*event_record)(Event, Stream) = find("cuEventRecord");
    Result (*event_query)(Event) = find("cuEventQuery");
};

/// Throws an Error if there is no driver. Loading it does not start CUDA.
inline const Driver& driver() {
    static const Driver functions;
    return functions;
}

/// The driver's words for a result.
const char* describe(Result result);

/// Throws an Error unless the result is success.
void check(Result result, const char* action);

} // namespace isoshmem::cuda
