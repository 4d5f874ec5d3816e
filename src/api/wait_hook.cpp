#include "base/wait_hook.hpp"

#include <shmem/extensions/wait_hook.h>

void shmemx_set_wait_hook(int (*hook)()) {
    isoshmem::wait_hook = hook;
}
