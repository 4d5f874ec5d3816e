/* UBSan needs a pipe to read a vtable, and without one calls every object's type invalid. Nor can it then
 * open a file of suppressions. So this leaves out that one check where a test has rationed descriptors. */
#define _GNU_SOURCE // NOLINT(bugprone-reserved-identifier): for RTLD_NEXT
#include <dlfcn.h>
#include <sys/resource.h>

enum { rationed_below = 256 };

// NOLINTNEXTLINE(bugprone-reserved-identifier): it stands in front of the sanitizer's own
void __ubsan_handle_dynamic_type_cache_miss_abort(void* place, void* object, void* hash) {
    struct rlimit descriptors;
    if (getrlimit(RLIMIT_NOFILE, &descriptors) == 0 && descriptors.rlim_cur < rationed_below) {
        return;
    }
    void (*check)(void*, void*, void*) = 0;
    *(void**)&check = dlsym(RTLD_NEXT, __func__);
    check(place, object, hash);
}
