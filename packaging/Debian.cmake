# Read by cpack before it makes each package.
if(NOT CPACK_GENERATOR STREQUAL DEB)
    return()
endif()

# Open MPI owns /usr/bin/oshcc and /usr/bin/oshrun.
set(CPACK_PACKAGING_INSTALL_PREFIX /opt/isoshmem)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcereal-dev, libfabric1") # for <shmem/cereal.hpp>, and SHMEM_NETWORK=ofi

# Without this program cpack would leave the linked libraries out of the dependencies, and not fail.
find_program(shlibdeps dpkg-shlibdeps)
if(NOT shlibdeps)
    message(FATAL_ERROR "A .deb needs dpkg-shlibdeps. Install dpkg-dev, or make only the tarball with cpack -G TGZ.")
endif()
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

# dpkg-shlibdeps sees neither the libraries that are loaded with dlopen nor the compilers that the wrappers run.
set(depends libdw1 "libarchive13 | libarchive13t64" zlib1g libcsv3)
if(CPACK_ISOSHMEM_UCX_VERSION)
    list(PREPEND depends "libucx0 (>= ${CPACK_ISOSHMEM_UCX_VERSION})")
endif()
foreach(compiler IN LISTS CPACK_ISOSHMEM_COMPILERS)
    execute_process(COMMAND dpkg-query --search ${compiler} OUTPUT_VARIABLE owner ERROR_QUIET)
    if(owner MATCHES "^([^ :]+):")
        list(APPEND depends ${CMAKE_MATCH_1})
    else()
        list(APPEND depends g++) # cc and c++ are alternatives, which no package owns
    endif()
endforeach()
list(REMOVE_DUPLICATES depends)
list(JOIN depends ", " CPACK_DEBIAN_PACKAGE_DEPENDS)
