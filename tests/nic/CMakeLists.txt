# The rma route on a model of an RDMA NIC; see model.hpp. Also what a large job costs, and oshverify.

add_library(model_nic MODULE engine.cpp ucx_api.cpp)
target_include_directories(model_nic PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(model_nic SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(model_nic PRIVATE Threads::Threads ${CMAKE_DL_LIBS})

if(ISOSHMEM_LIBFABRIC_FOUND)
    target_sources(model_nic PRIVATE ofi_objects.cpp ofi_transfers.cpp)
    target_include_directories(model_nic SYSTEM PRIVATE ${ISOSHMEM_LIBFABRIC_INCLUDE_DIRS})
endif()

add_executable(nic_program programs.cpp)
target_link_libraries(nic_program PRIVATE test_scenario_main shmem_local ${CMAKE_DL_LIBS})
add_executable(scale_program scale.cpp)
target_link_libraries(scale_program PRIVATE test_scenario_main PkgConfig::PMIX ${CMAKE_DL_LIBS})

# add_nic_tests(<name> <trait> <argument of add_job_tests>...)
function(add_nic_tests name traits)
    list(JOIN traits . title)
    add_job_tests(nic.${title}.${name} MODEL_NIC ${traits} LABELS nic NEVER_LATE ${ARGN})
endfunction()

set(api COMMAND api_tests [memory],[ordering],[waiting],[contexts],[teams],[collectives],[windows],[local],[threads],[requests],[indexed],[patches])
add_nic_tests(api infiniband LAYOUTS rma-2on2 mixed-3on2 ${api})
add_nic_tests(api efa LAYOUTS mixed-2on2 ${api})
add_nic_tests(routines infiniband LAYOUTS rma-2on2 COMMAND api_routines exported)
add_nic_tests(ordering infiniband LAYOUTS rma-4on2 COMMAND api_tests [ordering])
add_nic_tests(ordering strong-order LAYOUTS rma-2on2 COMMAND api_tests [ordering])
add_nic_tests(ordering two-adapters LAYOUTS rma-2on2 COMMAND api_tests [ordering])
add_nic_tests(flags infiniband LAYOUTS rma-2on2 COMMAND nic_program flag_follows_put)
add_nic_tests(flags strong-order LAYOUTS rma-2on2 COMMAND nic_program flag_follows_put)
add_nic_tests(flags two-adapters LAYOUTS rma-2on2 COMMAND nic_program flag_follows_put)
add_nic_tests(flags late-atomics LAYOUTS rma-2on2 COMMAND nic_program flag_follows_atomic)
add_nic_tests(flags old-efa LAYOUTS auto-2on2 COMMAND nic_program flag_follows_put)
add_nic_tests(ordering two-lanes LAYOUTS rma-2on2 COMMAND api_tests [ordering])
add_nic_tests(random infiniband LAYOUTS rma-3on2 LABELS random COMMAND random_program 2 6)
add_nic_tests(random strong-order LAYOUTS rma-2on2 LABELS random COMMAND random_program 1 9)
add_nic_tests(random two-lanes LAYOUTS rma-2on2 LABELS random COMMAND random_program 2 7)
add_nic_tests(random efa LAYOUTS mixed-3on3 LABELS random COMMAND random_program 1 8)
add_nic_tests(progress efa LAYOUTS mixed-2on2 COMMAND scenario target_makes_no_call)

add_nic_tests(fence "roomy;strong-order" LAYOUTS rma-2on2 COMMAND nic_program nic_fence_saves_round_trips strong-order)
add_nic_tests(fence roomy LAYOUTS rma-2on2 COMMAND nic_program nic_fence_saves_round_trips one-lane)
add_nic_tests(fence two-lanes LAYOUTS rma-2on2 COMMAND nic_program nic_fence_saves_round_trips)
add_nic_tests(hot-path free LAYOUTS rma-2on2 COMMAND api_tests [hot-path])
add_nic_tests(sessions infiniband LAYOUTS rma-2on2 mixed-2on2 COMMAND nic_program sessions_batch_on_rdma)
add_nic_tests(signal infiniband LAYOUTS rma-2on2 COMMAND nic_program signal_arrives_while_sender_computes)
add_nic_tests(links tcp-link LAYOUTS mixed-3on3 COMMAND nic_program each_link_takes_its_own_route)
add_nic_tests(heartbeats infiniband LAYOUTS rma-12on12 COMMAND nic_program idle_job_pings_a_ring)
add_nic_tests(prefetch infiniband LAYOUTS rma-2on2 COMMAND nic_program nic_maps_memory_ahead_of_use)
add_nic_tests(no-prefetch infiniband LAYOUTS rma-2on2 ENVIRONMENT SHMEM_PREFETCH=off
    COMMAND nic_program nic_maps_memory_ahead_of_use)
add_nic_tests(huge-pages pins LAYOUTS rma-2on2 ENVIRONMENT SHMEM_SYMMETRIC_SIZE=64M SHMEM_LOCAL_SIZE=2M
    COMMAND nic_program heap_is_on_huge_pages_when_pinned)

if(ISOSHMEM_LIBFABRIC_FOUND)
    string(REPLACE ",[local]" "" api "${api}") # it allocates gigabytes, which these would commit
    add_nic_tests(api slingshot LAYOUTS rma-2on2 ${api})
    add_nic_tests(api "slingshot;every-mode" LAYOUTS mixed-3on2 COMMAND api_tests [memory],[ordering],[contexts],[windows],[long])
    add_nic_tests(routines slingshot LAYOUTS rma-2on2 COMMAND api_routines exported)
    add_nic_tests(random slingshot LAYOUTS rma-3on2 LABELS random COMMAND random_program 2 6)
    add_nic_tests(random verbs LAYOUTS mixed-2on2 LABELS random COMMAND random_program 1 7)
    add_nic_tests(progress slingshot LAYOUTS rma-2on2 COMMAND scenario target_makes_no_call)
    add_nic_tests(sessions slingshot LAYOUTS rma-2on2 COMMAND nic_program sessions_batch_on_rdma)
    add_nic_tests(flags slingshot LAYOUTS rma-2on2 COMMAND nic_program flag_follows_put)
    add_nic_tests(ordering verbs LAYOUTS mixed-2on2 COMMAND api_tests [ordering])
    add_nic_tests(ordering "verbs;two-lanes" LAYOUTS mixed-2on2 COMMAND api_tests [ordering])
endif()

add_job_tests(scale.sessions LAYOUTS rma-2on2 mixed-2on2 NEVER_LATE COMMAND nic_program sessions_batch_on_rdma)
add_job_tests(scale.start-up LAYOUTS direct-70 auto-48on6 COMMAND scale_program start_up_is_not_linear)
# Only on UCX is the fabric's own memory left out of the count.
add_job_tests(scale.memory LAYOUTS am-12on12 rma-12on12 ENVIRONMENT SHMEM_NETWORK=ucx NEVER_LATE
    COMMAND scale_program memory_for_each_peer)
set_tests_properties(nic.pins.huge-pages.rma-2on2 scale.memory.am-12on12 scale.memory.rma-12on12
    PROPERTIES SKIP_REGULAR_EXPRESSION "Skipped: ")

add_executable(nic_judgements judgements.cpp)
target_link_libraries(nic_judgements PRIVATE test_jobs nlohmann_json::nlohmann_json)
target_compile_definitions(nic_judgements PRIVATE
    API_TESTS_PROGRAM="$<TARGET_FILE:api_tests>"
    MODEL_NIC_LIBRARY="$<TARGET_FILE:model_nic>"
    NIC_PROGRAM="$<TARGET_FILE:nic_program>"
    ON_MODEL_NIC="${CMAKE_CURRENT_SOURCE_DIR}/on-model-nic"
    OSHVERIFY="$<TARGET_FILE:oshverify>"
    SCALE_PROGRAM="$<TARGET_FILE:scale_program>")
add_dependencies(nic_judgements api_tests model_nic nic_program oshverify scale_program)
set(tags links mutations oshverify start-up)
if(ISOSHMEM_LIBFABRIC_FOUND)
    target_compile_definitions(nic_judgements PRIVATE HAS_LIBFABRIC)
    list(APPEND tags ofi)
endif()
foreach(tag IN LISTS tags)
    add_test(NAME nic.${tag} COMMAND nic_judgements [${tag}])
    set_tests_properties(nic.${tag} PROPERTIES LABELS nic TIMEOUT 600)
endforeach()
set_property(TEST nic.oshverify APPEND PROPERTY LABELS slow)
