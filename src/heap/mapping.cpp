#include "heap/mapping.hpp"

#include "base/bytes.hpp"

#include <sys/mman.h>

namespace isoshmem {
namespace {

void* map(std::uintptr_t address, std::size_t size, int protection, int flags, int file = -1) {
    void* const mapped =
        mmap(reinterpret_cast<void*>(address), size, protection, flags | MAP_NORESERVE, file, 0);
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

Mapping Mapping::shared(const Descriptor& file, std::size_t size, std::size_t alignment,
                        std::uintptr_t wish) {
    size = round_up(size, page_size());
    const std::size_t slack = alignment > page_size() ? alignment : 0;
    std::uintptr_t start = wish;
    int placement = 0;
    Mapping before;
    Mapping after;
    if (slack != 0) {
        // Reserve more than is needed; the two ends are given back on return.
        void* const room = map(wish, size + slack, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS);
        start = round_up(reinterpret_cast<std::uintptr_t>(room), alignment);
        before = {room, start - reinterpret_cast<std::uintptr_t>(room)};
        after = {reinterpret_cast<void*>(start + size), slack - before.bytes().size()};
        placement = MAP_FIXED;
    }
    Mapping mapping(map(start, size, PROT_READ | PROT_WRITE, MAP_SHARED | placement, file.number()), size);
    madvise(mapping.data(), size, MADV_DONTDUMP);
    return mapping;
}

} // namespace isoshmem
