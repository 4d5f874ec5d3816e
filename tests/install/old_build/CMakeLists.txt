cmake_minimum_required(VERSION 3.10)
project(OldBuild C)

find_path(HEADERS shmem.h REQUIRED)
find_library(OSHMEM oshmem REQUIRED)
find_library(SMA sma REQUIRED)
include_directories(${HEADERS})

add_executable(with_oshmem old_names.c)
target_compile_definitions(with_oshmem PRIVATE SHMEM_OLD_NAMES)
target_link_libraries(with_oshmem ${OSHMEM})

add_executable(with_sma hello.c)
target_link_libraries(with_sma ${SMA})
