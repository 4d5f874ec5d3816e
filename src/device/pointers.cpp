#include "device/pointers.hpp"

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "device/gpu.hpp"

#include <fcntl.h>
#include <link.h>
#include <sys/mman.h>

#include <cstring>
#include <span>

namespace isoshmem::device {
namespace {

// The static runtime leaves no symbol, but it has the names of its errors.
int find_static_runtime(dl_phdr_info* executable, std::size_t, void* found) {
    constexpr std::size_t longest_search = 64 * mib;
    // In two parts, since a test program contains this very file.
    const std::string name = fmt::format("cudaError{}", "InsufficientDriver");
    // From the file, since a sanitizer objects to a search across the program's constants.
    const Descriptor file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    for (const ElfW(Phdr) & part : std::span(executable->dlpi_phdr, executable->dlpi_phnum)) {
        const std::size_t start = round_down(part.p_offset, static_cast<std::size_t>(getpagesize()));
        const std::size_t size = std::min<std::size_t>(part.p_offset + part.p_filesz - start, longest_search);
        if (part.p_type == PT_LOAD && (part.p_flags & (PF_R | PF_W)) == PF_R) {
            if (void* const bytes =
                    mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), static_cast<off_t>(start));
                bytes != MAP_FAILED) {
                *static_cast<bool*>(found) |= memmem(bytes, size, name.data(), name.size()) != nullptr;
                munmap(bytes, size);
            }
        }
    }
    return 1; // the executable comes first
}

template <class T>
T attribute_of(const void* address, cuda::PointerAttribute attribute) {
    T value{};
    void* answer = static_cast<void*>(&value);
    return cuda::driver().pointer_attributes(1, &attribute, &answer, cuda::address_of(address)) ==
                   cuda::Result::success
               ? value
               : T{};
}

} // namespace

// Only the global scope counts: UCX and MPI load the driver privately, whatever the program does.
bool program_uses_cuda() {
    bool found =
        dlsym(RTLD_DEFAULT, "cudaMalloc") != nullptr || dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") != nullptr;
    dl_iterate_phdr(find_static_runtime, &found);
    return found;
}

void start_recognising() {
    try {
        cuda::driver();
        detail::recognising = true;
    } catch (const Error&) { // NOLINT(bugprone-empty-catch): with no driver there are no device pointers
    }
}

// The query fails while nobody has started CUDA, and gives no type for memory that CUDA does not know.
bool is_device_pointer(const void* address) {
    return is_recognising() && attribute_of<cuda::MemoryType>(address, cuda::PointerAttribute::memory_type) ==
                                   cuda::MemoryType::device;
}

// The attribute makes all later such calls on the allocation synchronous, so only its first use waits for the
// default streams. Where the driver declines the attribute, every use does.
bool prepare_if_on_device(const void* buffer) {
    if (!is_device_pointer(buffer)) {
        return false;
    }
    if (attribute_of<unsigned>(buffer, cuda::PointerAttribute::sync_memops) == 0) {
        const Gpu::Scope scope(attribute_of<cuda::Context>(buffer, cuda::PointerAttribute::context));
        const unsigned on = 1;
        // A failure of the program's work is reported by the copy that follows.
        cuda::driver().stream_synchronize(reinterpret_cast<cuda::Stream>(cuda::stream_legacy));
        cuda::driver().stream_synchronize(reinterpret_cast<cuda::Stream>(cuda::stream_per_thread));
        cuda::driver().pointer_set(&on, cuda::PointerAttribute::sync_memops, cuda::address_of(buffer));
    }
    return true;
}

void require_host_pointer(const char* name, const void* address) {
    if (is_device_pointer(address) &&
        attribute_of<unsigned>(address, cuda::PointerAttribute::is_managed) == 0) {
        fail("{} {} is in device memory, which this routine does not support there. Keep it in host memory; "
             "only the data of puts, gets, broadcasts, collects and alltoalls may be on a GPU.",
             name, address);
    }
}

NoCurrentContext::NoCurrentContext() {
    void* const loaded = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    for (cuda::Context current = nullptr;
         loaded != nullptr && cuda::driver().context_current(&current) == cuda::Result::success &&
         current != nullptr && cuda::driver().context_pop(&current) == cuda::Result::success;) {
        popped_.push_back(current);
    }
    if (loaded != nullptr) {
        dlclose(loaded);
    }
}

// NOLINTNEXTLINE(bugprone-exception-escape): the constructor has loaded the driver
NoCurrentContext::~NoCurrentContext() {
    for (; !popped_.empty(); popped_.pop_back()) {
        cuda::driver().context_push(static_cast<cuda::Context>(popped_.back()));
    }
}

} // namespace isoshmem::device
