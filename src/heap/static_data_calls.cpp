// All of malloc's mappings pass through here, so nothing may allocate.
#include "heap/static_data_calls.hpp"

#include "base/bytes.hpp"
#include "heap/executable.hpp"
#include "heap/imports.hpp"
#include "heap/location.hpp"
#include "heap/mapping.hpp"
#include "heap/static_data.hpp"

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdarg>

namespace isoshmem {
namespace {

constexpr int madv_dontneed_locked = 24; // which older headers lack

pid_t (*fork_without_handlers)() = nullptr;

std::span<std::byte> pages_at(void* address, std::size_t size) {
    return {static_cast<std::byte*>(address), round_up(size, page_size())};
}

bool discards_static_data(std::span<std::byte> pages, int advice) {
    if (!overlaps_shared_static_data(pages)) {
        return false;
    }
    // The kernel refuses MADV_FREE for pages that come from a file, shared or not.
    const auto is_hit = [&](const ImageExtent& extent) { return overlap(extent.pages, pages); };
    return advice == MADV_DONTNEED || advice == madv_dontneed_locked || advice == MADV_REMOVE ||
           (advice == MADV_FREE && std::ranges::none_of(this_executable().from_file, is_hit));
}

bool replaces_static_data(std::span<std::byte> pages, int flags) {
    return (flags & MAP_FIXED) != 0 && overlaps_shared_static_data(pages);
}

// UCX hooks the C library's madvise to drop its registrations, and then makes the call through `syscall`.
using Advise = int (*)(void*, std::size_t, int);

int advise_by_syscall(void* address, std::size_t size, int advice) {
    return static_cast<int>(syscall(SYS_madvise, address, size, advice));
}

template <Advise advise>
int intercepted_madvise(void* address, std::size_t size, int advice) {
    if (!discards_static_data(pages_at(address, size), advice)) {
        return advise(address, size, advice);
    }
    if (advice == MADV_REMOVE) {
        errno = EINVAL; // as for all private memory
        return -1;
    }
    // The kernel checks the arguments, and deals with any other memory in the range.
    const bool succeeded = advise(address, size, advice == MADV_FREE ? MADV_DONTNEED : advice) == 0 &&
                           reset_static_data(pages_at(address, size), Contents::initial);
    return succeeded ? 0 : -1;
}

// A new mapping would part the pages from those that the other PEs write to.
void* intercepted_mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) {
    const std::span<std::byte> pages = pages_at(address, size);
    if (!replaces_static_data(pages, flags)) {
        return mmap(address, size, protection, flags, file, offset);
    }
    const ImageRange* const range = this_executable().range_at(address);
    if ((flags & (MAP_TYPE | MAP_ANONYMOUS)) == (MAP_PRIVATE | MAP_ANONYMOUS) && range != nullptr &&
        covers(range->pages, address, pages.size())) {
        return mprotect(address, size, protection) == 0 && reset_static_data(pages, Contents::zeros)
                   ? address
                   : MAP_FAILED;
    }
    stop_sharing_static_data();
    return mmap(address, size, protection, flags, file, offset);
}

pid_t intercepted_fork() {
    return fork_with_private_static_data(fork_without_handlers);
}

// The C library's own function reads six arguments too, however many there are.
long intercepted_syscall(long number, ...) { // NOLINT(modernize-avoid-variadic-functions)
    std::array<long, 6> words{};
    std::va_list arguments;
    va_start(arguments, number);
    for (long& word : words) {
        word = va_arg(arguments, long);
    }
    va_end(arguments);
    const auto pass_on = [&] {
        return syscall(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    };
    void* const address = reinterpret_cast<void*>(words[0]);
    const auto size = static_cast<std::size_t>(words[1]);
    if (number == SYS_madvise) {
        return intercepted_madvise<advise_by_syscall>(address, size, int(words[2]));
    }
    if (number == SYS_mmap && replaces_static_data(pages_at(address, size), int(words[3]))) {
        return reinterpret_cast<long>(
            intercepted_mmap(address, size, int(words[2]), int(words[3]), int(words[4]), words[5]));
    }
    bool forks = number == SYS_clone && (words[0] & CLONE_VM) == 0 && words[1] == 0;
#ifdef SYS_fork
    forks = forks || number == SYS_fork;
#endif
    return forks ? fork_with_private_static_data([&] { return static_cast<pid_t>(pass_on()); }) : pass_on();
}

} // namespace

void intercept_static_data_calls() {
    if (!overlaps_shared_static_data(this_executable().ranges.front().pages)) {
        return;
    }
    fork_without_handlers = reinterpret_cast<pid_t (*)()>(dlsym(RTLD_DEFAULT, "_Fork"));
    const std::array<Redirection, 5> all{{{"madvise", reinterpret_cast<void*>(intercepted_madvise<madvise>)},
                                          {"mmap", reinterpret_cast<void*>(intercepted_mmap)},
                                          {"mmap64", reinterpret_cast<void*>(intercepted_mmap)},
                                          {"syscall", reinterpret_cast<void*>(intercepted_syscall)},
                                          {"_Fork", reinterpret_cast<void*>(intercepted_fork)}}};
    // Only glibc 2.34 and later have the last.
    redirect_imports(std::span(all).first(all.size() - (fork_without_handlers == nullptr ? 1 : 0)));
}

} // namespace isoshmem
