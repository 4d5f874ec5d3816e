// Telling device pointers from host pointers. That takes a call of the driver, so it is done only in a
// process that is known to use CUDA.
#pragma once

#include <atomic>
#include <vector>

namespace isoshmem::device {

/// Whether the program is linked with CUDA's runtime or driver, statically or not.
bool program_uses_cuda();

/// From now on, is_device_pointer asks the driver, if there is one.
void start_recognising();

namespace detail {
inline constinit std::atomic<bool> recognising = false;
}

/// A thread that has a device pointer has synchronised with the one that set this.
inline bool is_recognising() {
    return detail::recognising.load(std::memory_order_relaxed);
}

/// Whether copies should be left to the GPU. Managed memory counts too.
bool is_device_pointer(const void* address);

/// As is_device_pointer, for a private buffer that is about to be copied. On the GPU, it sees to it that the
/// program's cudaMemcpy and cudaMemset on the buffer are over, since they may return early.
bool prepare_if_on_device(const void* buffer);

/// Throws an Error that says that the routine does not take device memory for the argument called `name`.
/// Managed memory passes, since the CPU can use it.
void require_host_pointer(const char* name, const void* address);

/// While it lives, the calling thread has no CUDA context.
class NoCurrentContext {
public:
    NoCurrentContext();
    NoCurrentContext(const NoCurrentContext&) = delete;
    NoCurrentContext& operator=(const NoCurrentContext&) = delete;
    ~NoCurrentContext();

private:
    std::vector<void*> popped_;
};

} // namespace isoshmem::device
