#include "runtime/local_area.hpp"

#include "runtime/life_cycle.hpp"

#include <dlfcn.h>

namespace isoshmem {
namespace {

void abort_for_allocator(const char* routine, const void* site, const char* message) {
    current_call = {routine, site};
    try {
        if (*message == '\0') {
            reject_call();
        }
    } catch (const Error& error) {
        abort_job(error.what());
    }
    abort_job(message);
}

} // namespace

LocalAllocator* local_allocator() {
    static LocalAllocator* const allocator = [] {
        auto* const found = static_cast<LocalAllocator*>(dlsym(RTLD_DEFAULT, LocalAllocator::symbol));
        if (found != nullptr) {
            found->abort = abort_for_allocator;
            found->report = [](const char* routine, const char* message) {
                current_call.routine = routine;
                report(message);
            };
        }
        return found;
    }();
    return allocator;
}

} // namespace isoshmem
