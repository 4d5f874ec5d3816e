// The device heap: the PEs make it together when it is first needed, and open each other's.
#pragma once

#include "device/stream.hpp"
#include "runtime/heap_barrier.hpp"
#include "runtime/windows.hpp"

namespace isoshmem {

class DeviceHeap {
public:
    DeviceHeap(Job& job, Windows& windows, Group& world) : job_(job), windows_(windows), world_(world) {}
    ~DeviceHeap() { job_.segments().set_device(nullptr); }

    // Both are collective. Allocation gives null on every PE or on none.
    void* allocate(std::size_t size);
    void free(void* block);

    /// All PEs must have done this before any destroys its heap. This PE's operations must be complete.
    void close_peers_heaps();

private:
    /// What this PE has on its GPU, in the order in which it is made.
    struct Own {
        Own(const device::Gpu& gpu, std::size_t size)
            : memory(gpu.allocate(size)), bytes(memory.get(), size), stream(gpu) {}

        device::Gpu::Owned<std::byte> memory;
        std::span<std::byte> bytes;
        device::Stream stream; ///< for other PEs' requests
        std::optional<RequestStaging> staging;
        Registry::Registration registration;
    };

    bool make(std::size_t first_request);
    std::optional<std::size_t> agree_on_size(std::size_t first_request);
    void open_peers(Own& own);
    bool succeeds_everywhere(const std::function<void()>& step, std::string_view remedy);

    Job& job_;
    Windows& windows_;
    Group& world_;
    std::string last_complaint_;
    std::unique_ptr<Own> own_;
    std::vector<device::Gpu::Owned<std::byte>> peers_heaps_;
    std::optional<DeviceSegment> segment_;
    std::optional<SymmetricHeap> blocks_;
};

} // namespace isoshmem
