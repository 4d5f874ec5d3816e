// The stand-in's device memory.
#pragma once

#include "base/descriptor.hpp"
#include "device/cuda.hpp"

#include <atomic>
#include <memory>

namespace isoshmem::stand_in {

/// An allocation, or the mapping of another process's. Its address is reserved and cannot be accessed.
class Allocation {
public:
    Allocation(std::size_t size, cuda::Device device);
    explicit Allocation(const cuda::IpcHandle& handle);
    Allocation(const Allocation&) = delete;
    Allocation& operator=(const Allocation&) = delete;
    ~Allocation();

    /// What is in an IpcHandle.
    struct Origin {
        pid_t process;
        int descriptor;
        std::size_t size;
        cuda::Device device;
    };

    static Origin origin_of(const cuda::IpcHandle& handle);
    cuda::IpcHandle handle() const;

    cuda::Address address() const { return cuda::address_of(address_); }
    std::size_t size() const { return origin_.size; }
    bool is_imported() const { return origin_.process != getpid(); }

private:
    void map();
    std::size_t file_size() const;

    /// How many other processes have it open. This lies behind the data.
    std::atomic_ref<long> importers() const;

    Descriptor file_;
    Origin origin_;
    std::byte* address_ = nullptr;
};

} // namespace isoshmem::stand_in
