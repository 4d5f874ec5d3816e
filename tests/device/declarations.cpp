// Compares src/device/cuda.hpp with the toolkit's cuda.h: values, layouts, signatures and the names of
// symbols.
#include "device/cuda.hpp"

#include <cuda.h>

#include <cstdio>
#include <type_traits>

using namespace isoshmem::cuda;

namespace {

// Our spelling of each of cuda.h's types.
// clang-format off
template <class T> struct Ours : std::type_identity<T> {};
template <class T> using ours = typename Ours<T>::type;
template <class T> struct Ours<T*> : std::type_identity<ours<T>*> {};
template <class T> struct Ours<const T> : std::type_identity<const ours<T>> {};
template <class R, class... Parameters> struct Ours<R(Parameters...)> : std::type_identity<ours<R>(ours<Parameters>...)> {};
template <> struct Ours<CUresult> : std::type_identity<Result> {};
template <> struct Ours<CUctx_st> : std::type_identity<ContextState> {};
template <> struct Ours<CUstream_st> : std::type_identity<StreamState> {};
template <> struct Ours<CUevent_st> : std::type_identity<EventState> {};
template <> struct Ours<CUdevice_attribute> : std::type_identity<DeviceAttribute> {};
template <> struct Ours<CUpointer_attribute> : std::type_identity<PointerAttribute> {};
template <> struct Ours<CUstreamCaptureMode> : std::type_identity<CaptureMode> {};
template <> struct Ours<CUipcMemHandle> : std::type_identity<IpcHandle> {};
template <> struct Ours<CUDA_MEMCPY2D> : std::type_identity<Copy2d> {};
// clang-format on

constexpr bool same(auto ours, auto theirs) {
    return sizeof ours == sizeof theirs && static_cast<long>(ours) == static_cast<long>(theirs);
}

static_assert(same(Result::success, CUDA_SUCCESS) && same(Result::invalid_value, CUDA_ERROR_INVALID_VALUE) &&
              same(Result::out_of_memory, CUDA_ERROR_OUT_OF_MEMORY) &&
              same(Result::not_initialized, CUDA_ERROR_NOT_INITIALIZED) &&
              same(Result::no_device, CUDA_ERROR_NO_DEVICE) &&
              same(Result::invalid_device, CUDA_ERROR_INVALID_DEVICE) &&
              same(Result::invalid_context, CUDA_ERROR_INVALID_CONTEXT) &&
              same(Result::peer_access_unsupported, CUDA_ERROR_PEER_ACCESS_UNSUPPORTED) &&
              same(Result::invalid_handle, CUDA_ERROR_INVALID_HANDLE) &&
              same(Result::not_ready, CUDA_ERROR_NOT_READY) &&
              same(Result::illegal_address, CUDA_ERROR_ILLEGAL_ADDRESS));
static_assert(same(DeviceAttribute::unified_addressing, CU_DEVICE_ATTRIBUTE_UNIFIED_ADDRESSING) &&
              same(DeviceAttribute::gpudirect_rdma, CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED) &&
              same(DeviceAttribute::dma_buf, CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED));
static_assert(same(PointerAttribute::memory_type, CU_POINTER_ATTRIBUTE_MEMORY_TYPE) &&
              same(PointerAttribute::context, CU_POINTER_ATTRIBUTE_CONTEXT) &&
              same(PointerAttribute::sync_memops, CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) &&
              same(PointerAttribute::is_managed, CU_POINTER_ATTRIBUTE_IS_MANAGED));
static_assert(same(MemoryType::host, CU_MEMORYTYPE_HOST) && same(MemoryType::device, CU_MEMORYTYPE_DEVICE) &&
              same(MemoryType::unified, CU_MEMORYTYPE_UNIFIED));
static_assert(same(CaptureMode::global, CU_STREAM_CAPTURE_MODE_GLOBAL) &&
              same(CaptureMode::relaxed, CU_STREAM_CAPTURE_MODE_RELAXED));
static_assert(same(stream_non_blocking, CU_STREAM_NON_BLOCKING) &&
              same(event_disable_timing, CU_EVENT_DISABLE_TIMING) &&
              same(host_register_portable, CU_MEMHOSTREGISTER_PORTABLE) &&
              same(ipc_lazy_enable_peer_access, CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS));

static_assert(sizeof(IpcHandle) == sizeof(CUipcMemHandle) && sizeof(Copy2d) == sizeof(CUDA_MEMCPY2D));
static_assert(offsetof(Copy2d, source.type) == offsetof(CUDA_MEMCPY2D, srcMemoryType) &&
              offsetof(Copy2d, source.address) == offsetof(CUDA_MEMCPY2D, srcDevice) &&
              offsetof(Copy2d, source.pitch) == offsetof(CUDA_MEMCPY2D, srcPitch) &&
              offsetof(Copy2d, dest.type) == offsetof(CUDA_MEMCPY2D, dstMemoryType) &&
              offsetof(Copy2d, dest.address) == offsetof(CUDA_MEMCPY2D, dstDevice) &&
              offsetof(Copy2d, dest.pitch) == offsetof(CUDA_MEMCPY2D, dstPitch) &&
              offsetof(Copy2d, width) == offsetof(CUDA_MEMCPY2D, WidthInBytes) &&
              offsetof(Copy2d, height) == offsetof(CUDA_MEMCPY2D, Height));

std::size_t functions_matched = 0;

// It compiles only if the signatures agree.
template <class Theirs>
void compare(ours<Theirs>* loaded, const char* symbol) {
    if (reinterpret_cast<void*>(loaded) == dlsym(dlopen("libcuda.so.1", RTLD_NOW), symbol)) {
        ++functions_matched;
    } else {
        std::printf("cuda.h names %s, and we load another symbol\n", symbol);
    }
}

} // namespace

// cuda.h's macros turn each name into that of its current version.
#define SPELLED(name) #name
#define COMPARE(member, name) compare<decltype(name)>(driver().member, SPELLED(name))

int main() try {
    COMPARE(error_string, cuGetErrorString);
    COMPARE(init, cuInit);
    COMPARE(device_count, cuDeviceGetCount);
    COMPARE(device_get, cuDeviceGet);
    COMPARE(device_attribute, cuDeviceGetAttribute);
    COMPARE(device_bus_id, cuDeviceGetPCIBusId);
    COMPARE(primary_retain, cuDevicePrimaryCtxRetain);
    COMPARE(primary_release, cuDevicePrimaryCtxRelease);
    COMPARE(context_current, cuCtxGetCurrent);
    COMPARE(context_set, cuCtxSetCurrent);
    COMPARE(context_push, cuCtxPushCurrent);
    COMPARE(context_pop, cuCtxPopCurrent);
    COMPARE(context_device, cuCtxGetDevice);
    COMPARE(exchange_capture_mode, cuThreadExchangeStreamCaptureMode);
    COMPARE(memory_info, cuMemGetInfo);
    COMPARE(allocate, cuMemAlloc);
    COMPARE(free, cuMemFree);
    COMPARE(host_register, cuMemHostRegister);
    COMPARE(host_unregister, cuMemHostUnregister);
    COMPARE(ipc_export, cuIpcGetMemHandle);
    COMPARE(ipc_open, cuIpcOpenMemHandle);
    COMPARE(ipc_close, cuIpcCloseMemHandle);
    COMPARE(pointer_attributes, cuPointerGetAttributes);
    COMPARE(pointer_set, cuPointerSetAttribute);
    COMPARE(stream_create, cuStreamCreateWithPriority);
    COMPARE(stream_destroy, cuStreamDestroy);
    COMPARE(stream_synchronize, cuStreamSynchronize);
    COMPARE(copy, cuMemcpyAsync);
    COMPARE(copy_2d, cuMemcpy2DAsync);
    COMPARE(event_create, cuEventCreate);
    COMPARE(event_destroy, cuEventDestroy);
    COMPARE(event_record, cuEventRecord);
    COMPARE(event_query, cuEventQuery);
    return functions_matched == (sizeof(Driver) - sizeof(isoshmem::SharedLibrary)) / sizeof(void*) ? 0 : 1;
} catch (const std::exception& error) {
    std::puts(error.what());
    return 1;
}
