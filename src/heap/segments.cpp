#include "heap/segments.hpp"

#include "base/bytes.hpp"
#include "heap/executable.hpp"

#include <dlfcn.h>
#include <pthread.h>

namespace isoshmem {
namespace {

std::span<std::byte> stack_of_this_thread() {
    pthread_attr_t attributes;
    void* base = nullptr;
    std::size_t size = 0;
    if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &base, &size);
        pthread_attr_destroy(&attributes);
    }
    return {static_cast<std::byte*>(base), size};
}

} // namespace

void Segments::reject(const char* name, const void* address, std::size_t bytes) const {
    const auto within = [address](std::span<std::byte> range) {
        return offset_in(range, address) < range.size();
    };
    for (const Segment segment : {Segment::heap, Segment::statics}) {
        if (const std::span<std::byte> range = local(segment); within(range)) {
            fail("{} {} with {} bytes runs {} bytes past the end of the {}. Check the count.", name, address,
                 bytes, bytes - (range.size() - offset_in(range, address)),
                 segment == Segment::heap ? "symmetric heap" : "static data");
        }
    }
    const Executable executable = inspect_executable();
    if (other_executable_ && (within(executable.writable) || within(executable.read_only))) {
        fail("{} {} is static data, which is not symmetric because PE {} runs a different executable. Use "
             "shmem_malloc.",
             name, address, *other_executable_);
    }
    std::string place = "is in private memory";
    if (address == nullptr) {
        place = "is NULL";
    } else if (within(stack_of_this_thread())) {
        place = "is on the stack";
    } else if (Dl_info image{}; dladdr(address, &image) != 0) {
        Dl_info program{};
        dladdr(executable.read_only.data(), &program);
        place = image.dli_fbase == program.dli_fbase
                    ? "is in the program's read-only data"
                    : fmt::format("is in the shared library {}", image.dli_fname);
    }
    fail("{} {} {}, not in symmetric memory. Use shmem_malloc or a global.", name, address, place);
}

void Segments::reject_misaligned(const char* name, const void* address, std::size_t width) {
    fail("{} {} is not aligned to {} bytes. Align it to the size of its type.", name, address, width);
}

} // namespace isoshmem
