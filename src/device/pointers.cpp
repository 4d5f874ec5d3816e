#include "device/pointers.hpp"

#include "base/descriptor.hpp"
#include "base/text.hpp"
#include "device/cuda.hpp"

#include <fcntl.h>
#include <link.h>

namespace isoshmem::device {
namespace {

// Sections are not mapped, so their names come from the file.
bool executable_has_section(std::string_view name) {
    const Descriptor file(open("/proc/self/exe", O_RDONLY | O_CLOEXEC));
    const auto read_at = [&](std::size_t offset, void* buffer, std::size_t size) {
        return pread(file.number(), buffer, size, static_cast<off_t>(offset)) == static_cast<ssize_t>(size);
    };
    constexpr std::size_t longest_table = 1 << 20;
    ElfW(Ehdr) header{};
    ElfW(Shdr) table{};
    if (!read_at(0, &header, sizeof header) || header.e_shstrndx >= header.e_shnum ||
        !read_at(header.e_shoff + header.e_shstrndx * sizeof table, &table, sizeof table) ||
        table.sh_size > longest_table) {
        return false;
    }
    std::string names(table.sh_size, '\0');
    return read_at(table.sh_offset, names.data(), names.size()) && mentions(names, name);
}

} // namespace

// Only the global scope counts: UCX and MPI load the driver privately, whatever the program does. By default
// nvcc links the runtime statically, which leaves no symbol but a section for the kernels.
bool program_uses_cuda() {
    return dlsym(RTLD_DEFAULT, "cudaMalloc") != nullptr || dlsym(RTLD_DEFAULT, "cuMemAlloc_v2") != nullptr ||
           executable_has_section(".nvFatBinSegment");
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
    cuda::PointerAttribute attribute = cuda::PointerAttribute::memory_type;
    cuda::MemoryType type = cuda::MemoryType::unknown;
    void* answer = &type;
    return is_recognising() &&
           cuda::driver().pointer_attributes(1, &attribute, &answer, cuda::address_of(address)) ==
               cuda::Result::success &&
           type == cuda::MemoryType::device;
}

void require_host_pointer(const char* name, const void* address) {
    if (is_device_pointer(address)) {
        fail("{} {} is in device memory, which this routine does not support there. Keep it in host memory; "
             "only the data of puts, gets, broadcasts, collects and alltoalls may be on a GPU.",
             name, address);
    }
}

} // namespace isoshmem::device
