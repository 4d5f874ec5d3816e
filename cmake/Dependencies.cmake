# Finds what Isoshmem is built on. All that is missing is reported at once, with Debian's names for it.

set(missing_names "")
set(missing_packages "")

macro(isoshmem_require found name package)
    if(NOT ${found})
        string(APPEND missing_names "\n  ${name}")
        string(APPEND missing_packages " ${package}")
    endif()
endmacro()

# Gives the target PkgConfig::<stem>. The results are cached under names of our own, since a parent project
# shares the cache and would take a plain HWLOC_FOUND for its own.
macro(isoshmem_require_module stem module name package)
    if(PKG_CONFIG_FOUND)
        pkg_check_modules(ISOSHMEM_${stem} QUIET IMPORTED_TARGET ${module})
        isoshmem_require(ISOSHMEM_${stem}_FOUND "${name}" ${package})
        if(ISOSHMEM_${stem}_FOUND AND NOT TARGET PkgConfig::${stem})
            add_library(PkgConfig::${stem} ALIAS PkgConfig::ISOSHMEM_${stem})
        endif()
    endif()
endmacro()

find_package(Threads REQUIRED)

find_package(PkgConfig QUIET)
isoshmem_require(PKG_CONFIG_FOUND pkg-config pkg-config)

isoshmem_require_module(PMIX pmix>=4.1.3 "PMIx 4.1.3 or later" libpmix-dev)
isoshmem_require_module(HWLOC hwloc>=2 "hwloc 2" libhwloc-dev)
isoshmem_require_module(JEMALLOC jemalloc>=5 "jemalloc 5" libjemalloc-dev)
isoshmem_require_module(LIBDW libdw>=0.170 "libdw from elfutils 0.170 or later" libdw-dev)
isoshmem_require_module(SODIUM libsodium>=1.0.12 "libsodium 1.0.12 or later" libsodium-dev)
isoshmem_require_module(LIBARCHIVE libarchive>=3.3.3 "libarchive 3.3.3 or later" libarchive-dev)
isoshmem_require_module(ZLIB zlib zlib zlib1g-dev)
find_path(ISOSHMEM_LIBCSV_INCLUDE_DIR csv.h)
find_library(ISOSHMEM_LIBCSV csv)
if(NOT ISOSHMEM_LIBCSV_INCLUDE_DIR OR NOT ISOSHMEM_LIBCSV)
    set(ISOSHMEM_LIBCSV OFF)
endif()
isoshmem_require(ISOSHMEM_LIBCSV "libcsv 3" libcsv-dev)
get_filename_component(LIBCSV_LIBDIR "${ISOSHMEM_LIBCSV}" DIRECTORY)
set(TEXT_INCLUDE_DIRS ${ISOSHMEM_LIBARCHIVE_INCLUDE_DIRS} ${ISOSHMEM_ZLIB_INCLUDE_DIRS} ${ISOSHMEM_LIBCSV_INCLUDE_DIR})

macro(isoshmem_find_network option stem module name networks)
    if(PKG_CONFIG_FOUND AND ${option})
        pkg_check_modules(ISOSHMEM_${stem} QUIET ${module})
    else()
        set(ISOSHMEM_${stem}_FOUND OFF)
    endif()
    if(NOT ISOSHMEM_${stem}_FOUND)
        message(NOTICE "Isoshmem: without ${name}, ${networks} are left out, and jobs there use TCP.")
    endif()
endmacro()

isoshmem_find_network(ISOSHMEM_UCX LIBUCX ucx>=1.13 "UCX 1.13 or later (libucx-dev)" "InfiniBand and RoCE")
isoshmem_find_network(ISOSHMEM_OFI LIBFABRIC libfabric>=1.17 "libfabric 1.17 or later (libfabric-dev)"
    "Slingshot, Omni-Path and EFA")

if(ISOSHMEM_TESTS AND PKG_CONFIG_FOUND)
    isoshmem_require(ISOSHMEM_LIBUCX_FOUND "UCX 1.13 or later, unless -DISOSHMEM_TESTS=OFF" libucx-dev)
endif()

# UCX, libfabric and libdw are loaded only when needed, so the build takes just their headers.
set(UCX_INCLUDE_DIRS ${ISOSHMEM_LIBUCX_INCLUDE_DIRS})
set(UCX_LIBDIR ${ISOSHMEM_LIBUCX_LIBDIR})
set(LIBDW_INCLUDE_DIRS ${ISOSHMEM_LIBDW_INCLUDE_DIRS})

find_package(fmt 9 QUIET)
isoshmem_require(fmt_FOUND "{fmt} 9 or later" libfmt-dev)

find_package(nlohmann_json 3.9 QUIET)
isoshmem_require(nlohmann_json_FOUND "nlohmann/json 3.9 or later" nlohmann-json3-dev)

find_package(CLI11 2.1 QUIET)
isoshmem_require(CLI11_FOUND "CLI11 2.1 or later" libcli11-dev)

if(ISOSHMEM_TESTS)
    find_package(Catch2 QUIET)
    isoshmem_require(Catch2_FOUND "Catch2 2 or 3, unless -DISOSHMEM_TESTS=OFF" catch2)

    # The library itself does without it. Only a program that includes <shmem/cereal.hpp> needs its headers.
    find_package(cereal QUIET)
    isoshmem_require(cereal_FOUND "cereal 1.3.1 or later, unless -DISOSHMEM_TESTS=OFF" libcereal-dev)
endif()

if(missing_packages)
    message(FATAL_ERROR "Isoshmem needs:${missing_names}\nOn Debian or Ubuntu:\n  apt install${missing_packages}")
endif()
