cmake_minimum_required(VERSION 3.22)
project(Isoshmem VERSION 0.1.0 DESCRIPTION "An OpenSHMEM 1.6 library" LANGUAGES C CXX)

option(ISOSHMEM_INSTALL "Let cmake --install install Isoshmem" ${PROJECT_IS_TOP_LEVEL})
option(ISOSHMEM_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(ISOSHMEM_EXAMPLES "Build the examples and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(ISOSHMEM_WERROR "Treat warnings as errors" OFF)
option(ISOSHMEM_UNITY "Compile each folder as one unit; OFF makes rebuilds after a small change quicker" ON)
set(ISOSHMEM_SANITIZE "" CACHE STRING "Sanitizers to build with, such as address,undefined or thread")

find_program(ISOSHMEM_FORTRAN NAMES $ENV{FC} gfortran ifx flang-new flang nvfortran
    DOC "The compiler that oshfort runs; OFF leaves the Fortran interface out")

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
if(ISOSHMEM_EXAMPLES OR ISOSHMEM_TESTS)
    include(cmake/Cuda.cmake)
    include(cmake/Fortran.cmake)
endif()

add_subdirectory(src)
add_subdirectory(tools)

# The names that find_package gives, for a project that includes this one.
add_library(Isoshmem::shmem ALIAS shmem)
add_library(Isoshmem::shmem_local ALIAS shmem_local)
add_library(Isoshmem::pgas ALIAS isoshmem_pgas)
add_executable(Isoshmem::oshrun ALIAS oshrun)

if(ISOSHMEM_INSTALL)
    add_subdirectory(packaging)
endif()
if(ISOSHMEM_EXAMPLES)
    add_subdirectory(examples)
    add_subdirectory(bench)
endif()
if(ISOSHMEM_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
if(ISOSHMEM_UNITY)
    isoshmem_compile_by_folder(${PROJECT_SOURCE_DIR})
endif()
