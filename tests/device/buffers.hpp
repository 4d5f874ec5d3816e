// Memory of every kind for test programs, which work with the stand-in driver and with a real one.
#pragma once

#include "device/stand_in/stand_in.hpp"
#include "device/stream.hpp"
#include "scenarios/programs/scenario.hpp"

namespace isoshmem::test {

using Bytes = std::vector<std::byte>;

/// Starts the library with threads, and finalizes it at the end of the scope. It fails if there is no GPU.
class GpuJob {
public:
    GpuJob();
    GpuJob(const GpuJob&) = delete;
    GpuJob& operator=(const GpuJob&) = delete;
    ~GpuJob();
};

/// Loads the stand-in NIC if the test asks for it. It must come before shmem_init.
void plug_in_nic();

/// One of the stand-in's own functions; null with a real driver.
template <class Function>
Function* from_stand_in(const char* name) {
    void* const driver = dlopen("libcuda.so.1", RTLD_NOW);
    return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

/// Nothing with a real driver.
std::optional<stand_in::Counts> driver_counts();

enum class Memory { host, heap, window, device, device_heap };

/// Construction and destruction are collective for the symmetric kinds.
class Buffer {
public:
    Buffer(std::size_t size, Memory memory);
    Buffer(const Buffer&) = delete;
    Buffer& operator=(const Buffer&) = delete;
    ~Buffer();

    std::byte* data() const { return data_; }
    operator std::byte*() const { return data_; }

    bool is_on_device() const { return memory_ >= Memory::device; }
    const char* name() const;

private:
    Memory memory_;
    std::byte* data_ = nullptr;
    Bytes host_;
    std::optional<SymmetricBytes> symmetric_;
};

// As a kernel would. With the stand-in these act at once, so that they see what is late.
void store(std::byte* to, const Bytes& bytes);
Bytes load(const std::byte* from, std::size_t size);

Bytes pattern(std::size_t size, std::uint64_t key);

} // namespace isoshmem::test
