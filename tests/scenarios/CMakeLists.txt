# Whole jobs. Those that check themselves are plain job tests; scenario_tests judges the others from outside.

add_library(test_scenario_main STATIC programs/scenario.cpp)
target_link_libraries(test_scenario_main PUBLIC test_pe)

add_executable(scenario programs/life_cycle.cpp programs/misuse.cpp programs/progress.cpp
    programs/resources.cpp programs/own_memory.cpp programs/process.cpp)
target_link_libraries(scenario PRIVATE test_scenario_main)
# Apart, because linking the local allocator gives a job its area.
add_executable(scenario_local programs/local.cpp)
target_link_libraries(scenario_local PRIVATE test_scenario_main shmem_local)
# Misuse has to get past the inline forms in every kind of build.
set_source_files_properties(programs/misuse.cpp PROPERTIES COMPILE_OPTIONS -O1)

set(networks am-2on2 rma-2on2 mixed-3on2)
set(every_route direct-3 auto-4on2 rma-2on2)

foreach(name nested_init put_right_after_init start_pes_finalizes_at_exit start_pes_then_finalize nobody_finalizes
        fork_and_system contexts_with_few_descriptors idle_pes_rest signals_stay_with_the_program
        timer_interrupts_every_call environment_stays children_are_jobs_of_their_own freeing_after_finalize)
    add_job_tests(scenario.${name} LAYOUTS ${every_route} COMMAND scenario ${name})
endforeach()
add_job_tests(scenario.init_after_finalize LAYOUTS ${every_route} ENVIRONMENT SHMEM_SYMMETRIC_SIZE=64m
    COMMAND scenario init_after_finalize)
add_job_tests(scenario.locking_memory LAYOUTS ${every_route} ENVIRONMENT SHMEM_SYMMETRIC_SIZE=320m
    COMMAND scenario locking_memory_leaves_the_heaps)
add_job_tests(scenario.private_static_data LAYOUTS ${every_route} ENVIRONMENT SHMEM_SHARE_STATIC_DATA=off
    COMMAND scenario madvise_zeroes_private_static_data)
add_job_tests(scenario.exit_closes_the_network LAYOUTS ${every_route} LABELS threads
    COMMAND scenario exit_closes_the_network)
add_job_tests(scenario.exit_ends_the_checks LAYOUTS ${every_route} LABELS threads ENVIRONMENT SHMEM_CHECK=1
    COMMAND scenario exit_closes_the_network)
add_job_tests(scenario.exit_after_broadcast LAYOUTS auto-4on2 COMMAND scenario exit_after_broadcast)
add_job_tests(scenario.empty_heap LAYOUTS ${every_route} ENVIRONMENT SHMEM_SYMMETRIC_SIZE=0 COMMAND scenario empty_heap)
add_job_tests(scenario.memory_follows_use LAYOUTS ${every_route} COMMAND scenario memory_follows_use)
add_job_tests(scenario.heap_is_numa_local LAYOUTS direct-2 COMMAND scenario heap_is_numa_local)
add_job_tests(scenario.huge_pages LAYOUTS direct-2 COMMAND scenario dense_ranges_get_huge_pages)
set_tests_properties(scenario.heap_is_numa_local.direct-2 scenario.huge_pages.direct-2 PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")
add_job_tests(scenario.3_gib_block LAYOUTS direct-2 am-2on2 rma-2on2 COMMAND scenario one_block 3221225472)
add_job_tests(scenario.target_makes_no_call LAYOUTS direct-2 ${networks} COMMAND scenario target_makes_no_call)
# The last PE is on PE 0's node, and one agent serves both its mailbox and its network.
add_job_tests(scenario.target_makes_no_call LAYOUTS am-3on2rr ENVIRONMENT SHMEM_CROSS_MEMORY=off
    COMMAND scenario target_makes_no_call)
add_job_tests(scenario.lone_put_arrives LAYOUTS ${networks} COMMAND scenario lone_put_arrives)
add_job_tests(scenario.lone_put_leaves_a_busy_pe LAYOUTS am-3on3 rma-3on3 COMMAND scenario lone_put_leaves_a_busy_pe)
add_job_tests(scenario.busy_context_holds_up_no_request LAYOUTS am-2on2 rma-2on2
    COMMAND scenario busy_context_holds_up_no_request)
add_job_tests(scenario.back_pressure LAYOUTS am-2on2 COMMAND scenario back_pressure 20000000)
add_job_tests(scenario.back_pressure LAYOUTS rma-2on2 COMMAND scenario back_pressure 100000)
add_job_tests(scenario.one_node_needs_no_network LAYOUTS direct-2 NEVER_LATE COMMAND scenario one_node_needs_no_network)
add_job_tests(scenario.more_pes_than_cores LAYOUTS direct-16 COMMAND scenario more_pes_than_cores)
add_job_tests(scenario.large_job LAYOUTS direct-256 auto-128on4 LABELS large COMMAND scenario large_job)
# Beside so many PEs, a job that takes a fraction of a second can overrun its time limit.
set_tests_properties(scenario.large_job.direct-256 scenario.large_job.auto-128on4 PROPERTIES RUN_SERIAL ON)

add_job_tests(scenario.first_window_starts_the_agent LAYOUTS direct-2 am-4on2 COMMAND scenario first_window_starts_the_agent)
add_job_tests(scenario.window_of_a_stopped_pe LAYOUTS direct-2 COMMAND scenario window_of_a_stopped_pe)
add_job_tests(scenario.kernel_refuses_to_copy LAYOUTS direct-3 COMMAND scenario kernel_refuses_to_copy)
add_job_tests(scenario.window_left_open LAYOUTS ${every_route} COMMAND scenario window_left_open)
add_job_tests(scenario.pages_are_touched LAYOUTS ${every_route} ENVIRONMENT SHMEM_TOUCH_PAGES=on SHMEM_PREFETCH=on
    SHMEM_HUGE_PAGES=0 COMMAND scenario_local pages_are_touched)
add_job_tests(scenario.local_life_cycle LAYOUTS ${every_route} COMMAND scenario_local local_life_cycle)

foreach(kind pie no-pie)
    add_executable(static_data_${kind} programs/static_data.c)
    target_compile_options(static_data_${kind} PRIVATE -f${kind})
    target_link_options(static_data_${kind} PRIVATE -${kind})
    target_link_libraries(static_data_${kind} PRIVATE shmem library_global)
    add_job_tests(scenario.static_data_${kind} LAYOUTS ${every_route} COMMAND static_data_${kind})
endforeach()

add_executable(private_globals programs/private_globals.c)
add_executable(restarts programs/restarts.c)
foreach(target private_globals restarts)
    target_link_libraries(${target} PRIVATE shmem ${CMAKE_DL_LIBS})
    target_compile_definitions(${target} PRIVATE _GNU_SOURCE)
endforeach()
add_job_tests(scenario.globals.discard LAYOUTS direct-2 ENVIRONMENT TEST_MAPPED=1 COMMAND private_globals discard)
add_job_tests(scenario.globals.discard LAYOUTS am-2on2 COMMAND private_globals discard)
foreach(case fork registered map-early)
    add_job_tests(scenario.globals.${case} LAYOUTS direct-2 COMMAND private_globals ${case})
endforeach()
foreach(case discard fork)
    add_job_tests(scenario.unshared_globals.${case} LAYOUTS direct-2 ENVIRONMENT SHMEM_SHARE_STATIC_DATA=off
        COMMAND private_globals ${case})
endforeach()
add_job_tests(scenario.globals.discard LAYOUTS rma-2on2 MODEL_NIC infiniband COMMAND private_globals discard)
add_job_tests(scenario.unshared_globals.registered LAYOUTS rma-2on2 MODEL_NIC infiniband
    ENVIRONMENT SHMEM_SHARE_STATIC_DATA=off COMMAND private_globals registered)
add_job_tests(scenario.globals.map-late LAYOUTS direct-2 MAY_PRINT COMMAND private_globals map-late)
set_tests_properties(scenario.globals.map-late.direct-2 PROPERTIES PASS_REGULAR_EXPRESSION "mmap over a global")
add_job_tests(scenario.restarts LAYOUTS direct-2 ENVIRONMENT SHMEM_SYMMETRIC_SIZE=16m COMMAND restarts)

add_executable(host programs/host.c)
target_link_libraries(host PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_compile_definitions(host PRIVATE _GNU_SOURCE)
add_dependencies(host shmem)
add_job_tests(scenario.dlopen LAYOUTS direct-1 ${every_route} COMMAND host $<TARGET_FILE:shmem>)

add_library(tool MODULE programs/tool.c)
add_executable(profiled programs/profiled.c)
add_executable(profiled_with_tool programs/profiled.c programs/tool.c)
set_source_files_properties(programs/profiled.c PROPERTIES COMPILE_OPTIONS -O2)
foreach(target tool profiled profiled_with_tool)
    target_link_libraries(${target} PRIVATE shmem)
endforeach()

add_library(test_jobs STATIC job.cpp)
target_link_libraries(test_jobs PUBLIC test_plain_main test_command test_layout)
target_compile_definitions(test_jobs PUBLIC OSHRUN="$<TARGET_FILE:oshrun>" SCENARIO_PROGRAM="$<TARGET_FILE:scenario>")
add_dependencies(test_jobs oshrun)

add_executable(scenario_tests endings.cpp errors.cpp machines.cpp surroundings.cpp)
target_link_libraries(scenario_tests PRIVATE test_jobs)
target_compile_definitions(scenario_tests PRIVATE
    OSHCC="${ISOSHMEM_BIN_DIR}/oshcc"
    LAYOUT_SOURCE="${CMAKE_CURRENT_SOURCE_DIR}/programs/layout.c"
    NM="${CMAKE_NM}"
    SHMEM_LIBRARY="$<TARGET_FILE:shmem>"
    TOOL_LIBRARY="$<TARGET_FILE:tool>"
    API_ROUTINES_PROGRAM="$<TARGET_FILE:api_routines>"
    API_TESTS_PROGRAM="$<TARGET_FILE:api_tests>"
    PROFILED_PROGRAM="$<TARGET_FILE:profiled>"
    PROFILED_WITH_TOOL_PROGRAM="$<TARGET_FILE:profiled_with_tool>"
    SCENARIO_LOCAL_PROGRAM="$<TARGET_FILE:scenario_local>"
    STATIC_DATA_PROGRAM="$<TARGET_FILE:static_data_pie>")
add_dependencies(scenario_tests oshrun tool api_routines api_tests profiled profiled_with_tool scenario scenario_local
    static_data_pie)

foreach(tag alone endings errors repeats reproducible settings symbols tools mpirun namespaces small-shm
        layout limits containers scripts exits)
    add_test(NAME scenario.${tag} COMMAND scenario_tests [${tag}])
    set_tests_properties(scenario.${tag} PROPERTIES LABELS scenarios TIMEOUT 600)
endforeach()
# The second half of the pattern keeps a failure from passing as a skip.
set_tests_properties(scenario.mpirun scenario.namespaces scenario.small-shm scenario.containers
    PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: .*(All tests passed|assertions: - none -)")

# The examples check their own results.
if(ISOSHMEM_EXAMPLES)
    set(layouts direct-1 direct-6 auto-4on2 rma-2on2 mixed-3on2)
    add_job_tests(example.hello LAYOUTS ${layouts} MAY_PRINT COMMAND hello)
    add_job_tests(example.gups LAYOUTS ${layouts} MAY_PRINT COMMAND gups 12 5000)
    add_job_tests(example.heat_stencil LAYOUTS ${layouts} MAY_PRINT COMMAND heat_stencil 61 40)
    add_job_tests(example.vector_halos LAYOUTS ${layouts} MAY_PRINT COMMAND vector_halos)
    add_job_tests(example.bucket_sort LAYOUTS ${layouts} MAY_PRINT COMMAND bucket_sort 20000)
    add_job_tests(example.conjugate_gradient LAYOUTS ${layouts} MAY_PRINT COMMAND conjugate_gradient 40)
endif()
