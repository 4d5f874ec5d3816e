// The GPU that a PE uses, and its memory. Any thread may call these, whatever its current context.
#pragma once

#include "device/cuda.hpp"
#include "device/policy.hpp"

#include <functional>
#include <memory>

namespace isoshmem::device {

/// 0 if there is no driver, or it does not start.
int count_gpus();

class Gpu {
public:
    /// Takes the calling thread's current context. If there is none, it takes the nearest GPU's primary
    /// context and makes that current; `pes` is as for nearest_device. Throws an Error that says what is
    /// missing.
    explicit Gpu(std::span<const CpuSet> pes);

    /// Makes the GPU's context current while it lives, and lets the thread wait for our streams although the
    /// program is capturing a graph.
    class Scope {
    public:
        explicit Scope(const Gpu& gpu) : Scope(gpu.context_) {}
        /// Null leaves the current context as it is.
        explicit Scope(cuda::Context context);
        Scope(const Scope&) = delete;
        Scope& operator=(const Scope&) = delete;
        ~Scope();

    private:
        const cuda::Driver& driver_ = cuda::driver();
        cuda::Result pushed_; ///< after a failure, the call that needed the context reports one too
        cuda::CaptureMode other_mode_ = cuda::CaptureMode::relaxed;
    };

    /// Calls a function of the driver in the GPU's context.
    cuda::Result call(auto function, auto... arguments) const {
        const Scope scope(*this);
        return (cuda::driver().*function)(arguments...);
    }

    /// Something of the driver's, which goes back with its owner.
    template <class T>
    using Owned = std::unique_ptr<T, std::function<void(T*)>>;

    // These throw an Error.
    std::size_t free_memory() const;
    Owned<std::byte> allocate(std::size_t size) const;

    // These give nothing if the driver declines, which costs only speed.
    Owned<std::byte> pin(std::span<std::byte> host_memory) const;
    std::optional<cuda::IpcHandle> export_memory(std::byte* allocation) const;
    Owned<std::byte> import_memory(const cuda::IpcHandle& handle) const;

    /// Fills in what the GPU and the kernel have to say.
    void examine(GpuDirectFacts& facts) const;

    /// Such as 0000:3b:00.0. Unlike its number, this is the same in every process.
    const std::string& bus_id() const { return bus_id_; }

private:
    bool has(cuda::DeviceAttribute attribute) const;

    cuda::Device device_ = 0;
    cuda::Context context_ = nullptr;
    Owned<cuda::ContextState> primary_;
    std::string bus_id_;
};

} // namespace isoshmem::device
