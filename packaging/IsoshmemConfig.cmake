# Isoshmem::shmem        the OpenSHMEM library
# Isoshmem::shmem_local  that and the local allocator, shmemx_malloc_local
# Isoshmem::pgas         both, and C++20, for the containers
# Isoshmem::shmem_fortran  the Fortran interface, if it was built
# Isoshmem::oshrun       the launcher, for add_test

include(CMakeFindDependencyMacro)
find_dependency(Threads)

include("${CMAKE_CURRENT_LIST_DIR}/IsoshmemTargets.cmake")
