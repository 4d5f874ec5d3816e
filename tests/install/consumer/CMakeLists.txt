# A user's project. The tests copy it out of the checkout and add examples/hello.c.
cmake_minimum_required(VERSION 3.22)
project(Consumer C CXX)

if(REPOSITORY)
    include(FetchContent)
    FetchContent_Declare(Isoshmem GIT_REPOSITORY ${REPOSITORY} GIT_TAG main)
    FetchContent_MakeAvailable(Isoshmem)
else()
    find_package(Isoshmem ${WANTED_VERSION} REQUIRED)
endif()

add_executable(hello hello.c)
target_link_libraries(hello PRIVATE Isoshmem::shmem)

add_executable(histogram histogram.cpp)
target_link_libraries(histogram PRIVATE Isoshmem::pgas)

enable_testing()
add_test(NAME hello COMMAND Isoshmem::oshrun -n 2 --launcher local --timeout 60 $<TARGET_FILE:hello>)
