#include "device/gpu.hpp"

#include "base/thread.hpp"
#include "job/pci.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

namespace isoshmem::device {

using cuda::check;
using cuda::Driver;
using cuda::driver;
using cuda::Result;

namespace {

int start_cuda() {
    const BlockedSignals blocked; // the driver starts threads
    check(driver().init(0), "start");
    int count = 0;
    check(driver().device_count(&count), "count the GPUs");
    if (count == 0) {
        fail("CUDA finds no GPU");
    }
    return count;
}

// In lower case, as sysfs spells it.
std::string bus_id_of(cuda::Device device) {
    std::array<char, 32> text{};
    check(driver().device_bus_id(text.data(), int{text.size()}, device), "locate the GPU");
    std::ranges::transform(text, text.begin(),
                           [](unsigned char letter) { return char(std::tolower(letter)); });
    return text.data();
}

cuda::Device choose_device(int count, std::span<const CpuSet> pes) {
    std::vector<cuda::Device> devices(static_cast<std::size_t>(count));
    std::vector<std::string> bus_ids;
    for (int ordinal = 0; cuda::Device & device : devices) {
        check(driver().device_get(&device, ordinal++), "list the GPUs");
        bus_ids.push_back(bus_id_of(device));
    }
    return devices[count > 1 ? nearest_device(locate_devices(bus_ids), pes) : 0];
}

} // namespace

int count_gpus() {
    try {
        return start_cuda();
    } catch (const Error&) {
        return 0;
    }
}

Gpu::Gpu(std::span<const CpuSet> pes) {
    const int count = start_cuda();
    check(driver().context_current(&context_), "tell the current context");
    if (context_ != nullptr) {
        check(driver().context_device(&device_), "tell the current GPU");
    } else {
        device_ = choose_device(count, pes);
    }
    bus_id_ = bus_id_of(device_);
    if (!has(cuda::DeviceAttribute::unified_addressing)) {
        fail("the GPU {} has no unified addressing", bus_id_);
    }

    cuda::Context primary = nullptr;
    const BlockedSignals blocked; // the driver starts threads
    check(driver().primary_retain(&primary, device_), "open the GPU");
    if (context_ == nullptr) {
        // The program's kernels follow us to this context and never retain it themselves, so it stays for
        // good.
        context_ = primary;
        check(driver().context_set(context_), "select the GPU");
        return;
    }
    primary_ = {primary, [device = device_](cuda::Context) { driver().primary_release(device); }};
    if (context_ != primary) {
        primary_.reset(); // the program has a context of its own, and keeps that alive itself
    }
}

Gpu::Scope::Scope(cuda::Context context)
    : pushed_(context != nullptr ? driver_.context_push(context) : Result::invalid_context) {
    driver_.exchange_capture_mode(&other_mode_);
}

Gpu::Scope::~Scope() {
    driver_.exchange_capture_mode(&other_mode_);
    if (cuda::Context popped = nullptr; pushed_ == Result::success) {
        driver_.context_pop(&popped);
    }
}

std::size_t Gpu::free_memory() const {
    std::size_t free = 0;
    std::size_t total = 0;
    check(call(&Driver::memory_info, &free, &total), "tell the GPU's free memory");
    return free;
}

Gpu::Owned<std::byte> Gpu::allocate(std::size_t size) const {
    cuda::Address address = 0;
    if (const Result result = call(&Driver::allocate, &address, size); result != Result::success) {
        fail("CUDA cannot allocate {} on the GPU {}, which has {} free ({})", format_size(size), bus_id_,
             format_size(free_memory()), cuda::describe(result));
    }
    // The program's cudaMemcpy and cudaMemset may otherwise return early, and neither our streams nor a NIC
    // would wait for them. A driver that lacks the attribute leaves that waiting to the program.
    const unsigned on = 1;
    call(&Driver::pointer_set, &on, cuda::PointerAttribute::sync_memops, address);
    return {cuda::pointer_to(address), [this, address](std::byte*) { call(&Driver::free, address); }};
}

Gpu::Owned<std::byte> Gpu::pin(std::span<std::byte> host_memory) const {
    const Result result =
        call(&Driver::host_register, host_memory.data(), host_memory.size(), cuda::host_register_portable);
    return {result == Result::success ? host_memory.data() : nullptr,
            [this](std::byte* start) { call(&Driver::host_unregister, start); }};
}

std::optional<cuda::IpcHandle> Gpu::export_memory(std::byte* allocation) const {
    cuda::IpcHandle handle{};
    const Result result = call(&Driver::ipc_export, &handle, cuda::address_of(allocation));
    return result == Result::success ? std::optional(handle) : std::nullopt;
}

Gpu::Owned<std::byte> Gpu::import_memory(const cuda::IpcHandle& handle) const {
    cuda::Address address = 0;
    const Result result = call(&Driver::ipc_open, &address, handle, cuda::ipc_lazy_enable_peer_access);
    return {result == Result::success ? cuda::pointer_to(address) : nullptr,
            [this, address](std::byte*) { call(&Driver::ipc_close, address); }};
}

// An older driver does not know the newer attributes.
bool Gpu::has(cuda::DeviceAttribute attribute) const {
    int value = 0;
    return driver().device_attribute(&value, attribute, device_) == Result::success && value != 0;
}

void Gpu::examine(GpuDirectFacts& facts) const {
    facts.gpu_is_capable = has(cuda::DeviceAttribute::gpudirect_rdma);
    facts.has_dma_buf = has(cuda::DeviceAttribute::dma_buf);
    facts.has_peer_memory = std::ranges::any_of(
        std::array{"/sys/module/nvidia_peermem", "/sys/module/nv_peer_mem", "/sys/module/efa_nv_peermem"},
        [](const char* path) {
            std::error_code error;
            return std::filesystem::exists(path, error);
        });
    std::string domain; // identity for pass-through, and DMA or DMA-FQ for translation
    std::ifstream(fmt::format("/sys/bus/pci/devices/{}/iommu_group/type", bus_id_)) >> domain;
    facts.iommu_translates = domain.starts_with("DMA");
}

} // namespace isoshmem::device
