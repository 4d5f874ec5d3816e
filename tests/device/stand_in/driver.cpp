// The stand-in's entry points. Each returns the errors that cuda.h lists for it.
#include "device/stand_in/engine.hpp"
#include "device/stand_in/memory.hpp"
#include "device/stand_in/stand_in.hpp"
#include "heap/location.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <vector>

using namespace isoshmem;
using namespace isoshmem::cuda;
using namespace isoshmem::stand_in;
using enum Result;

struct isoshmem::cuda::ContextState {
    Device device;
    int retained;
};

struct isoshmem::cuda::StreamState {
    Context context;
    std::shared_ptr<Engine> engine = std::make_shared<Engine>();
};

struct isoshmem::cuda::EventState {
    Context context;
    std::shared_ptr<Engine> engine{};
    std::uint64_t copy = 0;
};

namespace {

thread_local long blocking_copies = 0;

struct State {
    std::mutex mutex;
    std::vector<ContextState> primaries; ///< empty until cuInit
    std::map<Address, std::unique_ptr<Allocation>> allocations;
    std::map<void*, std::size_t> pinned;
    std::set<const Allocation*> synchronous;           ///< those with SYNC_MEMOPS
    std::vector<std::function<void()>> default_stream; ///< its work, which is done only when waited for
    std::set<Stream> streams;
    std::set<Event> events;
    Counts counts{};
    bool has_faulted = false;
};

// Never destroyed, since a job may end with threads in the driver.
State& state = *new State;

// No destructor either: exit handlers call the driver after the thread's own objects have gone.
thread_local std::array<Context, 16> contexts{};
thread_local std::size_t depth = 0;
thread_local CaptureMode capture_mode = CaptureMode::global;

Context current() {
    return depth != 0 ? contexts.at(depth - 1) : nullptr;
}

Result initialized(const auto& body) {
    const std::scoped_lock lock(state.mutex);
    return state.primaries.empty() ? not_initialized : body();
}

Result on_device(Device device, const auto& body) {
    return initialized(
        [&] { return std::size_t(device) < state.primaries.size() ? body() : invalid_device; });
}

Result in_context(const auto& body) {
    return initialized(
        [&] { return current() != nullptr && current()->retained > 0 ? body() : invalid_context; });
}

Result store(auto* place, auto value) {
    *place = std::move(value);
    return success;
}

const Allocation* allocation_at(Address address) {
    const auto after = state.allocations.upper_bound(address);
    const Allocation* const found =
        after != state.allocations.begin() ? std::prev(after)->second.get() : nullptr;
    return found != nullptr && address - found->address() < found->size() ? found : nullptr;
}

bool is_pinned(Address address) {
    return std::ranges::any_of(
        state.pinned, [&](const auto& range) { return address - address_of(range.first) < range.second; });
}

bool is_in_use(const void* start, std::size_t size) {
    return std::ranges::any_of(state.streams, [&](Stream stream) {
        return stream->engine->uses(static_cast<const std::byte*>(start), size);
    });
}

std::size_t total_memory() {
    return std::min(std::size_t(setting("STAND_IN_MEMORY", backing_offset)), backing_offset);
}

std::size_t free_memory() {
    std::size_t left = total_memory();
    for (const auto& [address, allocation] : state.allocations) {
        left -= allocation->is_imported() ? 0 : allocation->size();
    }
    return left;
}

Result keep(Address* address, std::unique_ptr<Allocation> allocation) {
    *address = allocation->address();
    state.allocations[*address] = std::move(allocation);
    return success;
}

Result drop(Address address, bool imported) {
    return in_context([&] {
        const auto found = state.allocations.find(address);
        if (found == state.allocations.end() || found->second->is_imported() != imported) {
            return invalid_value;
        }
        demand(!is_in_use(pointer_to(address + backing_offset), found->second->size()),
               "memory outlives its copies");
        state.synchronous.erase(found->second.get());
        state.allocations.erase(found);
        return success;
    });
}

Result start_copy(const Copy2d& copy, Stream stream) {
    if (!state.streams.contains(stream)) {
        return invalid_handle;
    }
    if (state.has_faulted) {
        return illegal_address;
    }
    demand(stream->context == current(), "a stream is used in its own context");
    std::array<std::span<std::byte>, 2> ends;
    int on_gpu = 0;
    long pageable_bytes = 0;
    for (auto* end = ends.begin(); const Copy2d::Side& side : {copy.dest, copy.source}) {
        const std::size_t extent = side.pitch * (copy.height - 1) + copy.width;
        const Allocation* const allocation = allocation_at(side.address);
        if (side.type != MemoryType::unified || side.x != 0 || side.y != 0 || side.pitch < copy.width ||
            (allocation != nullptr && side.address + extent > allocation->address() + allocation->size())) {
            return invalid_value;
        }
        *end++ = {pointer_to(side.address + (allocation != nullptr ? backing_offset : 0)), extent};
        on_gpu += allocation != nullptr ? 1 : 0;
        pageable_bytes +=
            allocation == nullptr && !is_pinned(side.address) ? long(copy.width * copy.height) : 0;
    }
    // Within a GPU, only pitches from cuMemAllocPitch are sure to work.
    if (constexpr std::size_t good_pitch = 512;
        on_gpu == 2 && copy.height > 1 && (copy.dest.pitch | copy.source.pitch) % good_pitch != 0) {
        return invalid_value;
    }
    static const bool may_stay_on_host = setting("STAND_IN_HOST_COPIES", 0) != 0;
    demand(on_gpu != 0 || may_stay_on_host, "the driver is not asked to copy within the host");
    demand(copy.height > 1 || !overlap(ends[0], ends[1]), "the ends of a copy do not overlap");
    static const long rate = setting("STAND_IN_RATE", 0);
    const std::chrono::nanoseconds duration(
        rate != 0 && on_gpu == 1 ? long(copy.width * copy.height) * 1000 / rate : 0);
    stream->engine->add({ends[0].data(),
                         copy.dest.pitch,
                         ends[1].data(),
                         copy.source.pitch,
                         {copy.width, copy.height},
                         duration});
    ++state.counts.copies;
    state.counts.pageable_bytes += pageable_bytes;
    blocking_copies += pageable_bytes != 0 ? 1 : 0;
    return success;
}

template <class Handle>
Result destroy(std::set<Handle>& handles, Handle handle) {
    return in_context([&] {
        if (handles.erase(handle) == 0) {
            return invalid_handle;
        }
        delete handle;
        return success;
    });
}

} // namespace

void stand_in::demand(bool holds, const char* rule) {
    if (!holds) {
        std::fprintf(stderr, "The stand-in driver demands that %s.\n", rule);
        std::abort();
    }
}

long stand_in::setting(const char* name, long otherwise) {
    const char* const text = std::getenv(name);
    return text != nullptr ? std::strtol(text, nullptr, 10) : otherwise;
}

extern "C" {

void* stand_in_backing(const void* pointer) {
    const std::scoped_lock lock(state.mutex);
    return pointer_to(address_of(pointer) +
                      (allocation_at(address_of(pointer)) != nullptr ? backing_offset : 0));
}

bool stand_in_has_context() {
    return current() != nullptr;
}

void stand_in_fault() {
    const std::scoped_lock lock(state.mutex);
    state.has_faulted = true;
}

long stand_in_blocking_copies() {
    return blocking_copies;
}

void stand_in_count(Counts* counts) {
    const std::scoped_lock lock(state.mutex);
    *counts = state.counts;
    counts->resources =
        long(state.allocations.size() + state.pinned.size() + state.streams.size() + state.events.size());
}

Result cuGetErrorString(Result result, const char** text) {
    *text = result == no_device       ? "no CUDA-capable device is detected"
            : result == out_of_memory ? "out of memory"
            : result == invalid_value ? "invalid argument"
                                      : nullptr;
    return *text != nullptr ? success : invalid_value;
}

Result cuInit(unsigned flags) {
    const std::scoped_lock lock(state.mutex);
    for (Device device = Device(state.primaries.size()); flags == 0 && device < setting("STAND_IN_GPUS", 1);
         ++device) {
        state.primaries.push_back({device, 0});
    }
    return flags != 0 ? invalid_value : state.primaries.empty() ? no_device : success;
}

Result cuDeviceGetCount(int* count) {
    return initialized([&] { return store(count, int(state.primaries.size())); });
}

Result cuDeviceGet(Device* device, int ordinal) {
    return on_device(ordinal, [&] { return store(device, ordinal); });
}

Result cuDeviceGetAttribute(int* value, DeviceAttribute attribute, Device device) {
    // Like a driver from before dma-buf.
    return on_device(device,
                     [&] { return attribute == DeviceAttribute::dma_buf ? invalid_value : store(value, 1); });
}

Result cuDeviceGetPCIBusId(char* text, int size, Device device) {
    return on_device(device, [&] {
        return std::snprintf(text, std::size_t(size), "00AB:%02X:00.0", device + 1) < size ? success
                                                                                           : invalid_value;
    });
}

Result cuDevicePrimaryCtxRetain(Context* context, Device device) {
    return on_device(device, [&] {
        *context = &state.primaries[std::size_t(device)];
        ++(*context)->retained;
        return success;
    });
}

Result cuDevicePrimaryCtxRelease_v2(Device device) {
    return on_device(device, [&] {
        int& retained = state.primaries[std::size_t(device)].retained;
        return retained > 0 ? store(&retained, retained - 1) : invalid_context;
    });
}

Result cuCtxGetCurrent(Context* context) {
    return initialized([&] { return store(context, current()); });
}

Result cuCtxPushCurrent_v2(Context context) {
    return initialized(
        [&] { return context != nullptr ? store(&contexts.at(depth++), context) : invalid_value; });
}

Result cuCtxPopCurrent_v2(Context* context) {
    return initialized([&] { return depth != 0 ? store(context, contexts.at(--depth)) : invalid_context; });
}

Result cuCtxSetCurrent(Context context) {
    depth -= depth != 0 ? 1 : 0;
    return context != nullptr ? cuCtxPushCurrent_v2(context) : success;
}

Result cuCtxGetDevice(Device* device) {
    return in_context([&] { return store(device, current()->device); });
}

Result cuThreadExchangeStreamCaptureMode(CaptureMode* mode) {
    std::swap(*mode, capture_mode);
    return success;
}

Result cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
    return in_context([&] {
        *total = total_memory();
        return store(free, free_memory());
    });
}

Result cuMemAlloc_v2(Address* address, std::size_t size) {
    return in_context([&] {
        return size == 0              ? invalid_value
               : size > free_memory() ? out_of_memory
                                      : keep(address, std::make_unique<Allocation>(size, current()->device));
    });
}

Result cuMemFree_v2(Address address) {
    return drop(address, false);
}

Result cuMemHostRegister_v2(void* start, std::size_t size, unsigned) {
    return in_context(
        [&] { return size != 0 && state.pinned.emplace(start, size).second ? success : invalid_value; });
}

Result cuMemHostUnregister(void* start) {
    return in_context([&] {
        const auto range = state.pinned.extract(start);
        demand(range.empty() || !is_in_use(start, range.mapped()), "pinned memory outlives its copies");
        return range.empty() ? invalid_value : success;
    });
}

Result cuIpcGetMemHandle(IpcHandle* handle, Address address) {
    return in_context([&] {
        const Allocation* const allocation = allocation_at(address);
        const bool is_base =
            allocation != nullptr && allocation->address() == address && !allocation->is_imported();
        return is_base ? store(handle, allocation->handle()) : invalid_value;
    });
}

Result cuIpcOpenMemHandle_v2(Address* address, IpcHandle handle, unsigned flags) {
    return in_context([&] {
        const Allocation::Origin origin = Allocation::origin_of(handle);
        return flags != ipc_lazy_enable_peer_access ? invalid_value
               : origin.process == getpid()         ? invalid_context
               : origin.device != current()->device && std::getenv("STAND_IN_PEER_ACCESS") != nullptr
                   ? peer_access_unsupported
                   : keep(address, std::make_unique<Allocation>(handle));
    });
}

Result cuIpcCloseMemHandle(Address address) {
    return drop(address, true);
}

Result cuPointerGetAttributes(unsigned count, PointerAttribute* attributes, void** answers, Address address) {
    return initialized([&] {
        const MemoryType type = allocation_at(address) != nullptr ? MemoryType::device
                                : is_pinned(address)              ? MemoryType::host
                                                                  : MemoryType::unknown;
        if (count == 1 && *attributes == PointerAttribute::is_managed) {
            return store(static_cast<unsigned*>(*answers), 0U);
        }
        if (count == 1 && *attributes == PointerAttribute::sync_memops) {
            return store(static_cast<unsigned*>(*answers),
                         state.synchronous.contains(allocation_at(address)) ? 1U : 0U);
        }
        if (count == 1 && *attributes == PointerAttribute::context && type == MemoryType::device) {
            const Device device = Allocation::origin_of(allocation_at(address)->handle()).device;
            return store(static_cast<Context*>(*answers), &state.primaries.at(std::size_t(device)));
        }
        return count == 1 && *attributes == PointerAttribute::memory_type
                   ? store(static_cast<MemoryType*>(*answers), type)
                   : invalid_value;
    });
}

Result cuPointerSetAttribute(const void* value, PointerAttribute attribute, Address address) {
    return in_context([&] {
        if (attribute != PointerAttribute::sync_memops || *static_cast<const unsigned*>(value) != 1 ||
            allocation_at(address) == nullptr) {
            return invalid_value;
        }
        state.synchronous.insert(allocation_at(address));
        return store(&state.counts.synchronous_allocations, state.counts.synchronous_allocations + 1);
    });
}

Result cuStreamCreateWithPriority(Stream* stream, unsigned flags, int priority) {
    demand(priority < 0, "our copies go ahead of the program's kernels");
    demand(flags == stream_non_blocking, "no stream waits for the program's default stream");
    return in_context([&] { return store(stream, *state.streams.insert(new StreamState{current()}).first); });
}

Result cuStreamDestroy_v2(Stream stream) {
    return destroy(state.streams, stream);
}

Result cuStreamSynchronize(Stream stream) {
    demand(capture_mode == CaptureMode::relaxed, "a wait does not spoil the capture of a graph");
    if (address_of(stream) == stream_legacy || address_of(stream) == stream_per_thread) {
        return in_context([] {
            for (const std::function<void()>& work : std::exchange(state.default_stream, {})) {
                work();
            }
            return success;
        });
    }
    const Result result =
        in_context([&] { return state.streams.contains(stream) ? success : invalid_handle; });
    if (result == success) {
        stream->engine->await(stream->engine->last_added());
    }
    return result;
}

Result cuMemcpy2DAsync_v2(const Copy2d* copy, Stream stream) {
    return in_context([&] { return start_copy(*copy, stream); });
}

Result cuMemcpyAsync(Address to, Address from, std::size_t size, Stream stream) {
    const Copy2d row{{.address = from, .pitch = size}, {.address = to, .pitch = size}, size, 1};
    return cuMemcpy2DAsync_v2(&row, stream);
}

// These two are for the benchmark's baseline.
Result cuMemcpy(Address to, Address from, std::size_t size) {
    Stream stream = nullptr;
    Result result = cuStreamCreateWithPriority(&stream, stream_non_blocking, -1);
    result = result == success ? cuMemcpyAsync(to, from, size, stream) : result;
    if (result == success) {
        stream->engine->await(stream->engine->last_added());
    }
    cuStreamDestroy_v2(stream);
    return result;
}

// It returns before it has begun, unless the allocation has SYNC_MEMOPS.
Result cuMemsetD8_v2(Address address, unsigned char value, std::size_t size) {
    return in_context([&] {
        const auto fill = [=] { std::fill_n(pointer_to(address + backing_offset), size, std::byte{value}); };
        if (state.synchronous.contains(allocation_at(address))) {
            fill();
        } else {
            state.default_stream.emplace_back(fill);
        }
        return success;
    });
}

Result cuCtxSynchronize() {
    return in_context([] { return success; });
}

Result cuEventCreate(Event* event, unsigned) {
    return in_context([&] { return store(event, *state.events.insert(new EventState{current()}).first); });
}

Result cuEventDestroy_v2(Event event) {
    return destroy(state.events, event);
}

Result cuEventRecord(Event event, Stream stream) {
    return in_context([&] {
        const bool valid = state.events.contains(event) && state.streams.contains(stream) &&
                           event->context == stream->context;
        return valid ? store(event, EventState{event->context, stream->engine, stream->engine->last_added()})
                     : invalid_handle;
    });
}

Result cuEventQuery(Event event) {
    demand(capture_mode == CaptureMode::relaxed, "a wait does not spoil the capture of a graph");
    return initialized([&] {
        return !state.events.contains(event)                                ? invalid_handle
               : !event->engine || event->engine->has_finished(event->copy) ? success
                                                                            : not_ready;
    });
}
}
