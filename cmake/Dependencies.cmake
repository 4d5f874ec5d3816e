# Finds what Isoshmem is built on. A missing dependency is reported with its Debian package.

function(isoshmem_require found name package)
    if(NOT found)
        message(FATAL_ERROR "Isoshmem needs ${name}. On Debian or Ubuntu, install ${package}.")
    endif()
endfunction()

find_package(Threads REQUIRED)

find_package(PkgConfig QUIET)
isoshmem_require("${PKG_CONFIG_FOUND}" pkg-config pkg-config)

pkg_check_modules(UCX QUIET ucx>=1.13)
isoshmem_require("${UCX_FOUND}" "UCX 1.13 or later" libucx-dev)

pkg_check_modules(PMIX QUIET IMPORTED_TARGET pmix>=4)
isoshmem_require("${PMIX_FOUND}" "PMIx 4 or later" libpmix-dev)

pkg_check_modules(HWLOC QUIET IMPORTED_TARGET hwloc>=2)
isoshmem_require("${HWLOC_FOUND}" "hwloc 2" libhwloc-dev)

pkg_check_modules(JEMALLOC QUIET IMPORTED_TARGET jemalloc>=5)
isoshmem_require("${JEMALLOC_FOUND}" "jemalloc 5" libjemalloc-dev)

# Like UCX, it is loaded only when needed, so the build takes just its headers.
pkg_check_modules(LIBDW QUIET libdw)
isoshmem_require("${LIBDW_FOUND}" "libdw from elfutils" libdw-dev)

find_package(fmt QUIET)
isoshmem_require("${fmt_FOUND}" "{fmt}" libfmt-dev)

find_package(nlohmann_json 3.9 QUIET)
isoshmem_require("${nlohmann_json_FOUND}" "nlohmann/json 3.9 or later" nlohmann-json3-dev)

find_package(CLI11 QUIET)
isoshmem_require("${CLI11_FOUND}" CLI11 libcli11-dev)

if(ISOSHMEM_TESTS)
    find_package(Catch2 QUIET)
    isoshmem_require("${Catch2_FOUND}" "Catch2 2 or 3 for its tests (-DISOSHMEM_TESTS=OFF leaves them out)" catch2)
endif()
