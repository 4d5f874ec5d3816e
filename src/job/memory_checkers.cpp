#include "job/memory_checkers.hpp"

#include <dlfcn.h>

#include <atomic>
#include <cstdlib>
#include <cstring>

namespace isoshmem {
namespace {

constinit std::atomic<int> live_disablers = 0;
void (*ignore_leak_of)(const volatile void*) = nullptr;

// __lsan_disable would be simpler, but covers only the calling thread.
bool hook_allocations() {
    using OnMalloc = void (*)(const volatile void*, std::size_t);
    using OnFree = void (*)(const volatile void*);
    const auto install = reinterpret_cast<int (*)(OnMalloc, OnFree)>(
        dlsym(RTLD_DEFAULT, "__sanitizer_install_malloc_and_free_hooks"));
    ignore_leak_of = reinterpret_cast<decltype(ignore_leak_of)>(dlsym(RTLD_DEFAULT, "__lsan_ignore_object"));
    const OnMalloc on_malloc = [](const volatile void* block, std::size_t) {
        if (live_disablers != 0) {
            ignore_leak_of(block);
        }
    };
    return install != nullptr && ignore_leak_of != nullptr &&
           install(on_malloc, [](const volatile void*) {}) != 0;
}

} // namespace

bool runs_under_sanitizer() {
    return dlsym(RTLD_DEFAULT, "__sanitizer_set_report_path") != nullptr;
}

bool runs_under_valgrind() {
    const char* const preloaded = std::getenv("LD_PRELOAD");
    return preloaded != nullptr && std::strstr(preloaded, "/vgpreload_core") != nullptr;
}

LeakCheckDisabler::LeakCheckDisabler() {
    [[maybe_unused]] static const bool once = hook_allocations();
    ++live_disablers;
}

LeakCheckDisabler::~LeakCheckDisabler() {
    --live_disablers;
}

} // namespace isoshmem
