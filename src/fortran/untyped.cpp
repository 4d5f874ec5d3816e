// Setup, queries, ordering and barriers.
#include "fortran/binding.hpp"

#include <algorithm>

using namespace isoshmem::fortran;

// clang-format off
ISOSHMEM_FORTRAN void shmem_init_() { shmem_init(); }
ISOSHMEM_FORTRAN void start_pes_(Integer) { start_pes(0); }
ISOSHMEM_FORTRAN void shmem_finalize_() { shmem_finalize(); }
ISOSHMEM_FORTRAN void shmem_global_exit_(Integer status) { shmem_global_exit(status); }

ISOSHMEM_FORTRAN int shmem_my_pe_() { return shmem_my_pe(); }
ISOSHMEM_FORTRAN int shmem_n_pes_() { return shmem_n_pes(); }
ISOSHMEM_FORTRAN int my_pe_() { return shmem_my_pe(); }
ISOSHMEM_FORTRAN int num_pes_() { return shmem_n_pes(); }
ISOSHMEM_FORTRAN int shmem_pe_accessible_(Integer pe) { return shmem_pe_accessible(pe); }
ISOSHMEM_FORTRAN int shmem_addr_accessible_(const void* address, Integer pe) { return shmem_addr_accessible(address, pe); }
ISOSHMEM_FORTRAN void* shmem_ptr_(const void* dest, Integer pe) { return shmem_ptr(dest, pe); }
ISOSHMEM_FORTRAN void shmem_info_get_version_(int* major, int* minor) { shmem_info_get_version(major, minor); }

ISOSHMEM_FORTRAN void shmem_fence_() { shmem_fence(); }
ISOSHMEM_FORTRAN void shmem_quiet_() { shmem_quiet(); }
ISOSHMEM_FORTRAN void shmem_barrier_all_() { shmem_barrier_all(); }
ISOSHMEM_FORTRAN void shmem_barrier_(Integer start, Integer log_stride, Integer size, long* sync) {
    shmem_barrier(start, log_stride, size, sync);
}

// Caches are coherent.
ISOSHMEM_FORTRAN void shmem_clear_cache_inv_() {}
ISOSHMEM_FORTRAN void shmem_set_cache_inv_() {}
ISOSHMEM_FORTRAN void shmem_clear_cache_line_inv_(void*) {}
ISOSHMEM_FORTRAN void shmem_set_cache_line_inv_(void*) {}
ISOSHMEM_FORTRAN void shmem_udcflush_() {}
ISOSHMEM_FORTRAN void shmem_udcflush_line_(void*) {}
// clang-format on

ISOSHMEM_FORTRAN void shmem_info_get_name_(char* name, std::size_t length) {
    std::fill_n(name, length, ' ');
    std::string_view(SHMEM_VENDOR_STRING).copy(name, length);
}
