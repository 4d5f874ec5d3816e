// A profiling tool in C++ that replaces a routine whose name is also a macro. This is compiled, not run.
#ifdef WITHOUT_PSHMEM
#include <shmem.h>
#else
#include <pshmem.h>
#endif

extern "C" void shmem_set_lock(long* lock) {
#ifndef WITHOUT_PSHMEM
    static_assert(sizeof __func__ == sizeof "shmem_set_lock",
                  "a tool looks the next routine up by this name");
    static const struct {
        void (*shmem_set_lock)(long*);
    } next{pshmem_set_lock};
    next.shmem_set_lock(lock);
#else
    while (shmem_test_lock(lock) != 0) {
    }
#endif
}
