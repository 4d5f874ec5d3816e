# The sockets fabric, the choice of a network, and batches by node. Each test has a network namespace of its own.

add_executable(network_program programs.cpp)
target_link_libraries(network_program PRIVATE test_scenario_main)

add_executable(network_tests guards.cpp jobs.cpp)
target_link_libraries(network_tests PRIVATE test_jobs isoshmem_core)
target_compile_definitions(network_tests PRIVATE
    MODEL_NIC_LIBRARY="$<TARGET_FILE:model_nic>"
    NETWORK_PROGRAM="$<TARGET_FILE:network_program>"
    ON_MODEL_NIC="${PROJECT_SOURCE_DIR}/tests/nic/on-model-nic")
add_dependencies(network_tests model_nic network_program)
foreach(tag choice descriptors guards spread)
    add_test(NAME network.${tag} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/in-namespace $<TARGET_FILE:network_tests> [${tag}])
    set_tests_properties(network.${tag} PROPERTIES LABELS network TIMEOUT 300 SKIP_REGULAR_EXPRESSION "Skipped: ")
endforeach()
set_tests_properties(network.spread PROPERTIES RUN_SERIAL ON) # a PE that is held up sends more messages

set(uneven am-5on2 am-7on3 am-5on2rr)
add_job_tests(network.paths_keep_order LAYOUTS ${uneven} mixed-5on2 COMMAND network_program paths_keep_order)
add_job_tests(network.paths_keep_order.late-start LAYOUTS am-2on2 COMMAND network_program paths_keep_order late)
add_job_tests(network.paths_keep_order.ucx LAYOUTS am-5on2 ENVIRONMENT SHMEM_NETWORK=ucx
    COMMAND network_program paths_keep_order)
add_job_tests(network.paths_keep_order.private-statics LAYOUTS am-5on2 ENVIRONMENT SHMEM_SHARE_STATIC_DATA=off
    COMMAND network_program paths_keep_order)
add_job_tests(network.paths_keep_order.nic LAYOUTS rma-4on2 mixed-5on2 MODEL_NIC infiniband LABELS nic NEVER_LATE
    COMMAND network_program paths_keep_order)
add_job_tests(network.counterpart_is_elsewhere LAYOUTS am-4on2 COMMAND network_program counterpart_is_elsewhere)
add_job_tests(network.round_trips_go_direct LAYOUTS am-4on2 NEVER_LATE COMMAND network_program round_trips_go_direct)
add_job_tests(network.last_descriptor LAYOUTS am-2on2 COMMAND network_program last_descriptor_takes_a_connection)
