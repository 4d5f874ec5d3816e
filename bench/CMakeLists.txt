# These builds are for profiling and for the tests. bench/compare makes its own, with each oshcc.

add_library(bench_harness STATIC harness/cores.c harness/duo.c harness/measure.c harness/options.c harness/workload.c)
target_compile_definitions(bench_harness PUBLIC _GNU_SOURCE)
# A loop of one nanosecond changes speed with its alignment.
target_compile_options(bench_harness PUBLIC -falign-loops=64)

add_library(bench_job STATIC harness/job.c)
target_link_libraries(bench_job PUBLIC bench_harness shmem Threads::Threads)

add_library(bench_pair STATIC floor/pair.c)
target_link_libraries(bench_pair PUBLIC bench_harness)

set(programs latency rate bandwidth collectives threads footprint window local indexed spread overlap patches kernels)
set(patches_sources patches/shmem.c)
set(overlap_sources overlap/overlap.c overlap/shmem.c)
set(kernels_sources kernels/grid.c kernels/gups.c kernels/main.c kernels/sort.c)
foreach(program IN LISTS programs)
    if(NOT ${program}_sources)
        set(${program}_sources ${program}.c)
    endif()
    add_executable(bench_${program} ${${program}_sources})
    target_link_libraries(bench_${program} PRIVATE bench_job)
    set_target_properties(bench_${program} PROPERTIES OUTPUT_NAME ${program})
endforeach()

target_link_libraries(bench_local PRIVATE shmem_local)
set_target_properties(bench_kernels PROPERTIES UNITY_BUILD OFF)

add_executable(bench_overhead overhead.c)
target_link_libraries(bench_overhead PRIVATE bench_job ${CMAKE_DL_LIBS})
set_target_properties(bench_overhead PROPERTIES OUTPUT_NAME overhead ENABLE_EXPORTS ON)

add_executable(bench_containers containers/containers.cpp)
target_link_libraries(bench_containers PRIVATE isoshmem_pgas)
set_target_properties(bench_containers PROPERTIES OUTPUT_NAME containers)

# It makes its plain copies through the library's own binding of the driver.
add_executable(bench_device device.cpp)
target_link_libraries(bench_device PRIVATE shmem isoshmem_core)
set_target_properties(bench_device PROPERTIES OUTPUT_NAME device)

set(floors memory sockets)
foreach(floor IN LISTS floors)
    add_executable(floor_${floor} floor/${floor}.c)
    target_link_libraries(floor_${floor} PRIVATE bench_pair)
endforeach()

if(ISOSHMEM_TESTS)
    enable_testing()

    # Every measurement checks its result, and a wrong one fails the program. No test looks at a time.
    function(add_bench_test name)
        add_test(NAME bench.${name} COMMAND ${ARGN})
        set_tests_properties(bench.${name} PROPERTIES
            LABELS bench TIMEOUT 120 ENVIRONMENT "UCX_NET_DEVICES=lo;PYTHONDONTWRITEBYTECODE=1")
    endfunction()

    foreach(program IN LISTS programs)
        set(quick_run --bind-to none $<TARGET_FILE:bench_${program}> --quick)
        add_bench_test(${program}.one_node $<TARGET_FILE:oshrun> -n 3 ${quick_run})
        add_bench_test(${program}.two_nodes $<TARGET_FILE:oshrun> -n 2 --virtual-nodes 2 ${quick_run})
    endforeach()
    add_bench_test(overhead $<TARGET_FILE:oshrun> -n 2 --virtual-nodes 2 -x SHMEM_TRANSPORT=rma
        $<TARGET_FILE:bench_overhead> --quick)
    set(quick_run $<TARGET_FILE:bench_containers> --count 2000)
    add_bench_test(containers.one_node $<TARGET_FILE:oshrun> -n 3 ${quick_run})
    add_bench_test(containers.two_nodes $<TARGET_FILE:oshrun> -n 2 --virtual-nodes 2 ${quick_run})
    foreach(floor IN LISTS floors)
        add_bench_test(floor_${floor} $<TARGET_FILE:floor_${floor}> --quick)
    endforeach()

    find_package(Python3 3.10 QUIET COMPONENTS Interpreter)
    if(Python3_FOUND)
        add_bench_test(compare ${Python3_EXECUTABLE} -m unittest discover
            --start-directory ${CMAKE_CURRENT_SOURCE_DIR}/tests
            --top-level-directory ${CMAKE_CURRENT_SOURCE_DIR})
    else()
        message(STATUS "Python 3.10 or later not found: leaving out the tests of bench/compare")
    endif()
endif()
