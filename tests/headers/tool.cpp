// A profiling tool in C++ that replaces a routine whose name is also a macro. This is compiled, not run.
#include <pshmem.h>

extern "C" void shmem_set_lock(long* lock) {
    pshmem_set_lock(lock);
}
