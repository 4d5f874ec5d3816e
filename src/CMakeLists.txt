# Sets `variable` to the sources in these folders and their subfolders.
function(isoshmem_sources variable)
    list(TRANSFORM ARGN APPEND /*.cpp)
    file(GLOB_RECURSE found RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${ARGN})
    set(${variable} ${found} PARENT_SCOPE)
endfunction()

isoshmem_sources(sources base)
add_library(isoshmem_base STATIC ${sources})
target_include_directories(isoshmem_base PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_compile_definitions(isoshmem_base PUBLIC ISOSHMEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(isoshmem_base PUBLIC fmt::fmt Threads::Threads)

# A library of its own, so that unit tests can reach what libshmem.so hides.
isoshmem_sources(sources job device heap progress fabric routes context atomics rma sync collectives liveness diagnostics)
if(NOT ISOSHMEM_LIBFABRIC_FOUND)
    list(FILTER sources EXCLUDE REGEX ^fabric/ofi/)
endif()
if(NOT ISOSHMEM_LIBUCX_FOUND)
    list(FILTER sources EXCLUDE REGEX ^fabric/ucx/)
endif()
add_library(isoshmem_core STATIC ${sources})
if(ISOSHMEM_LIBUCX_FOUND)
    target_include_directories(isoshmem_core SYSTEM PUBLIC ${UCX_INCLUDE_DIRS})
    target_compile_definitions(isoshmem_core PUBLIC ISOSHMEM_UCX_LIBRARY_DIR="${UCX_LIBDIR}")
endif()
if(ISOSHMEM_LIBFABRIC_FOUND)
    target_include_directories(isoshmem_core SYSTEM PUBLIC ${ISOSHMEM_LIBFABRIC_INCLUDE_DIRS})
    target_compile_definitions(isoshmem_core PUBLIC ISOSHMEM_LIBFABRIC_DIR="${ISOSHMEM_LIBFABRIC_LIBDIR}")
endif()
include(diagnostics/profile/page.cmake)
target_link_libraries(isoshmem_core PRIVATE nlohmann_json::nlohmann_json)
target_include_directories(isoshmem_core SYSTEM PRIVATE ${LIBDW_INCLUDE_DIRS})
target_link_libraries(isoshmem_core PUBLIC isoshmem_base PRIVATE PkgConfig::PMIX PkgConfig::HWLOC PkgConfig::SODIUM ${CMAKE_DL_LIBS})
# Without contraction, reductions give the same bits whichever instructions a CPU has.
target_compile_options(isoshmem_core PUBLIC -fopenmp-simd -ffp-contract=off)
# Clang warns about the types that have no vector instructions, such as long double.
target_compile_options(isoshmem_core PUBLIC $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
# GCC takes the frame of a coroutine for a header's class when files are compiled together.
target_compile_options(isoshmem_core PUBLIC $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)

isoshmem_sources(sources runtime api)
add_library(shmem SHARED ${sources})
target_include_directories(shmem PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
target_link_libraries(shmem PRIVATE isoshmem_core INTERFACE Threads::Threads)

# jemalloc is a dependency of this library only, never of the program, so it comes after the C and C++ libraries
# in the search for malloc and operator new. libshmem.so must be loaded with it, though no symbol says so.
add_library(shmem_local SHARED local/arenas.cpp local/exports.cpp local/ranges.cpp)
target_link_libraries(shmem_local PUBLIC shmem PRIVATE isoshmem_core stdc++ PkgConfig::JEMALLOC)
target_link_options(shmem_local PRIVATE LINKER:--no-as-needed)
set_target_properties(shmem_local PROPERTIES OUTPUT_NAME shmem-local)

# What is no template in the C++ interface. It is static, so that it is no part of any binary interface.
isoshmem_sources(sources pgas)
add_library(shmem_pgas STATIC ${sources})
target_include_directories(shmem_pgas PRIVATE . ${PROJECT_SOURCE_DIR}/include)
target_include_directories(shmem_pgas SYSTEM PRIVATE ${TEXT_INCLUDE_DIRS})
target_compile_definitions(shmem_pgas PRIVATE ISOSHMEM_LIBARCHIVE_DIR="${ISOSHMEM_LIBARCHIVE_LIBDIR}"
    ISOSHMEM_ZLIB_DIR="${ISOSHMEM_ZLIB_LIBDIR}" ISOSHMEM_LIBCSV_DIR="${LIBCSV_LIBDIR}")
set_target_properties(shmem_pgas PROPERTIES
    OUTPUT_NAME shmem-pgas POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})

# Exit and fork handlers point into the libraries, so dlclose must not unload them.
function(isoshmem_export target map)
    target_link_options(${target} PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/${map} LINKER:-z,nodelete)
    set_target_properties(${target} PROPERTIES
        SOVERSION 1
        LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/${map}
        LIBRARY_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})
endfunction()

isoshmem_export(shmem exports.map)
isoshmem_export(shmem_local local/exports.map)

add_library(shmem_old_names STATIC old_names/my_pe.c)
target_include_directories(shmem_old_names PRIVATE ${PROJECT_SOURCE_DIR}/include)
set_target_properties(shmem_old_names PROPERTIES
    OUTPUT_NAME shmem-old-names POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})

# What `oshcc --races` links into a program, and what makes GCC call it without linking ThreadSanitizer.
add_library(shmem_races STATIC instrumentation/hooks.cpp)
target_include_directories(shmem_races PRIVATE .)
target_compile_options(shmem_races PRIVATE -O2 -fno-exceptions -fno-sanitize=all -falign-functions=32)
set_target_properties(shmem_races PROPERTIES
    OUTPUT_NAME shmem-races POSITION_INDEPENDENT_CODE ON ARCHIVE_OUTPUT_DIRECTORY ${ISOSHMEM_LIB_DIR})
configure_file(instrumentation/isoshmem-races.specs ${ISOSHMEM_LIB_DIR}/isoshmem-races.specs COPYONLY)

# The names that builds for Sandia OpenSHMEM and for Open MPI look for. The second is a linker script.
file(MAKE_DIRECTORY ${ISOSHMEM_LIB_DIR})
file(CREATE_LINK libshmem.so.1 ${ISOSHMEM_LIB_DIR}/libsma.so SYMBOLIC)
set(optional_libraries libshmem-local.so.1)

if(ISOSHMEM_FORTRAN)
    isoshmem_sources(sources fortran)
    add_library(shmem_fortran SHARED ${sources})
    target_link_libraries(shmem_fortran PUBLIC shmem PRIVATE fmt::fmt)
    target_include_directories(shmem_fortran PRIVATE .)
    set_target_properties(shmem_fortran PROPERTIES OUTPUT_NAME shmem-fortran CXX_VISIBILITY_PRESET hidden)
    isoshmem_export(shmem_fortran fortran/exports.map)
    string(APPEND optional_libraries " libshmem-fortran.so.1")
endif()
file(CONFIGURE OUTPUT ${ISOSHMEM_LIB_DIR}/liboshmem.so
    CONTENT "INPUT(libshmem-pgas.a AS_NEEDED(${optional_libraries}) libshmem-old-names.a libshmem.so.1)\n")

set_target_properties(isoshmem_base isoshmem_core shmem shmem_local PROPERTIES
    POSITION_INDEPENDENT_CODE ON
    CXX_VISIBILITY_PRESET hidden
    VISIBILITY_INLINES_HIDDEN ON)

# What the C++ containers need.
add_library(isoshmem_pgas INTERFACE)
target_link_libraries(isoshmem_pgas INTERFACE shmem_pgas shmem_local ${CMAKE_DL_LIBS})
target_link_libraries(shmem_pgas INTERFACE shmem_local)
target_compile_features(isoshmem_pgas INTERFACE cxx_std_20)
set_target_properties(isoshmem_pgas PROPERTIES EXPORT_NAME pgas)

# A sanitizer's runtime must be in the program.
target_compile_options(shmem INTERFACE ${ISOSHMEM_SANITIZE_FLAG})
target_link_options(shmem INTERFACE ${ISOSHMEM_SANITIZE_FLAG})
