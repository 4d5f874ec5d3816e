/* Programs have variables and functions of these names, so they are in a static library of their own. The
 * linker takes them only for a program that uses one and does not define it. */
#define SHMEM_OLD_NAMES
#include <shmem.h>

__attribute__((weak)) int my_pe(void) {
    return shmem_my_pe();
}

__attribute__((weak)) int num_pes(void) {
    return shmem_n_pes();
}
