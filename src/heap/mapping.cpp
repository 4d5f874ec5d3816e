#include "heap/mapping.hpp"

#include "base/bytes.hpp"

#include <sys/mman.h>

#include <cerrno>

namespace isoshmem {
namespace {

void* map(std::uintptr_t address, std::size_t size, int protection, int flags, int file = -1) {
    void* const mapped =
        mmap(reinterpret_cast<void*>(address), size, protection, flags | MAP_NORESERVE, file, 0);
    if (mapped == MAP_FAILED && errno == EAGAIN) {
        fail("cannot map {}, since after mlockall(MCL_FUTURE) that counts as locked memory. Raise the limit "
             "(ulimit -l), or lower SHMEM_SYMMETRIC_SIZE.",
             format_size(size));
    }
    if (mapped == MAP_FAILED) {
        fail_with_errno(fmt::format("cannot map {}", format_size(size)));
    }
    return mapped;
}

} // namespace

std::size_t page_size() {
    return static_cast<std::size_t>(getpagesize());
}

Mapping::Mapping(void* address, std::size_t size) : bytes_(static_cast<std::byte*>(address), size) {}

Mapping::~Mapping() {
    if (!bytes_.empty()) {
        munmap(bytes_.data(), bytes_.size());
    }
}

Mapping Mapping::anonymous(std::size_t size) {
    return {map(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS), size};
}

Mapping Mapping::reserve(std::size_t size, std::uintptr_t wish) {
    return {map(wish, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS), size};
}

void map_file_at(std::byte* address, std::size_t size, const Descriptor& file) {
    if (size == 0) {
        return;
    }
    map(reinterpret_cast<std::uintptr_t>(address), size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED,
        file.number());
    // A core dump would commit every page of a sparse file.
    madvise(address, size, MADV_DONTDUMP);
}

bool touch_pages(std::span<std::byte> range) {
    constexpr int populate_write = 23; // MADV_POPULATE_WRITE, which older headers lack
    const std::size_t before = reinterpret_cast<std::uintptr_t>(range.data()) % page_size();
    if (madvise(range.data() - before, before + range.size(), populate_write) == 0) {
        return true;
    }
    if (errno != EINVAL) {
        return false;
    }
    // Before Linux 5.14. Reading a page of a memory file commits it too.
    for (std::size_t offset = 0; offset < before + range.size(); offset += page_size()) {
        static_cast<void>(*static_cast<volatile std::byte*>(range.data() - before + offset));
    }
    return true;
}

} // namespace isoshmem
