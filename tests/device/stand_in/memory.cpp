#include "device/stand_in/memory.hpp"

#include "base/bytes.hpp"
#include "device/stand_in/stand_in.hpp"

#include <fcntl.h>
#include <sys/mman.h>

#include <cstring>

namespace isoshmem::stand_in {

Allocation::Allocation(std::size_t size, cuda::Device device)
    : file_(memfd_create("stand-in", MFD_CLOEXEC)), origin_{getpid(), file_.number(), size, device} {
    demand(ftruncate(file_.number(), static_cast<off_t>(file_size())) == 0, "the host has memory");
    map();
    // New memory is not cleared.
    std::memset(address_ + backing_offset, 0xdd, std::min(size, 64 * kib));
}

Allocation::Allocation(const cuda::IpcHandle& handle) : origin_(origin_of(handle)) {
    const std::string path =
        "/proc/" + std::to_string(origin_.process) + "/fd/" + std::to_string(origin_.descriptor);
    file_ = Descriptor(open(path.c_str(), O_RDWR | O_CLOEXEC));
    map();
    ++importers();
}

Allocation::~Allocation() {
    if (is_imported()) {
        --importers();
    } else {
        demand(importers() == 0, "cuMemFree comes after every importer's cuIpcCloseMemHandle");
    }
    munmap(address_, backing_offset + file_size());
}

void Allocation::map() {
    void* const reserved = mmap(nullptr, backing_offset + file_size(), PROT_NONE,
                                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    address_ = static_cast<std::byte*>(reserved);
    demand(reserved != MAP_FAILED && mmap(address_ + backing_offset, file_size(), PROT_READ | PROT_WRITE,
                                          MAP_SHARED | MAP_FIXED, file_.number(), 0) != MAP_FAILED,
           "the memory exists and can be mapped");
}

std::size_t Allocation::file_size() const {
    return round_up(size(), sizeof(long)) + sizeof(long);
}

std::atomic_ref<long> Allocation::importers() const {
    return std::atomic_ref(reinterpret_cast<long*>(address_ + backing_offset + file_size())[-1]);
}

Allocation::Origin Allocation::origin_of(const cuda::IpcHandle& handle) {
    Origin origin{};
    std::memcpy(&origin, handle.opaque.data(), sizeof origin);
    return origin;
}

cuda::IpcHandle Allocation::handle() const {
    cuda::IpcHandle handle{};
    std::memcpy(handle.opaque.data(), &origin_, sizeof origin_);
    return handle;
}

} // namespace isoshmem::stand_in
