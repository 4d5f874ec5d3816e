#include "job/headroom.hpp"

#include "base/bytes.hpp"
#include "base/descriptor.hpp"

#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/mman.h>

#include <vector>

namespace isoshmem {
namespace {

constexpr std::size_t working_memory = 8 * mib;

std::size_t default_stack_size() {
    pthread_attr_t attributes;
    std::size_t size = 0;
    if (pthread_attr_init(&attributes) == 0) {
        pthread_attr_getstacksize(&attributes, &size);
        pthread_attr_destroy(&attributes);
    }
    return size;
}

} // namespace

void require_headroom(std::string_view library, int files) {
    const std::size_t size = default_stack_size() + working_memory;
    void* const memory =
        mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED) {
        fail("{} needs {} of memory to start. Raise the limits on address space and data (ulimit -v, -d).",
             library, format_size(size));
    }
    munmap(memory, size);

    std::vector<Descriptor> opened;
    for (int file = 0; file < files; ++file) {
        if (!opened.emplace_back(eventfd(0, EFD_CLOEXEC))) {
            fail_with_errno(fmt::format("{} needs {} more open files to start", library, files));
        }
    }
}

} // namespace isoshmem
