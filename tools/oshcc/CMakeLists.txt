set(ISOSHMEM_WRAPPED_CC ${CMAKE_C_COMPILER} CACHE STRING "The compiler that oshcc runs")
set(ISOSHMEM_WRAPPED_CXX ${CMAKE_CXX_COMPILER} CACHE STRING "The compiler that oshc++ runs")
configure_file(wrapper.sh.in ${ISOSHMEM_BIN_DIR}/isoshmem-cc @ONLY)

# One script has all the names, so a file system that takes oshCC for oshcc loses nothing.
set(names oshcc shmemcc oshc++ oshcxx oshCC shmemc++ shmemcxx shmemCC)
if(ISOSHMEM_FORTRAN)
    list(APPEND names oshfort shmemfort)
    isoshmem_add_script(isoshmem-check-kinds)
endif()
isoshmem_add_tool(isoshmem-cc ALIASES ${names})
