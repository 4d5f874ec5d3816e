# Jobs that meet with a random fault. For a long run: soak --seed 1 --runs 500

add_executable(soak_workload workload.cpp)
target_link_libraries(soak_workload PRIVATE test_pe)

add_library(soak_policy STATIC judge.cpp trial.cpp)
target_link_libraries(soak_policy PUBLIC test_command test_layout fmt::fmt)

add_executable(soak enclosure.cpp main.cpp run.cpp victim.cpp)
target_link_libraries(soak PRIVATE soak_policy test_jobs CLI11::CLI11)
target_compile_definitions(soak PRIVATE WORKLOAD_PROGRAM="$<TARGET_FILE:soak_workload>")
add_dependencies(soak soak_workload)

add_executable(soak_judge_tests judge_test.cpp)
target_link_libraries(soak_judge_tests PRIVATE soak_policy test_plain_main)

add_executable(soak_mishap mishap.cpp)
target_include_directories(soak_mishap SYSTEM PRIVATE ${UCX_INCLUDE_DIRS})
target_link_libraries(soak_mishap PRIVATE test_pe PkgConfig::PMIX ${CMAKE_DL_LIBS})

add_executable(soak_mishap_tests mishap_test.cpp)
target_link_libraries(soak_mishap_tests PRIVATE test_jobs isoshmem_core)
target_compile_definitions(soak_mishap_tests PRIVATE MISHAP_PROGRAM="$<TARGET_FILE:soak_mishap>")
add_dependencies(soak_mishap_tests soak_mishap)

add_test(NAME soak.mishaps COMMAND soak_mishap_tests)
add_test(NAME soak.judge COMMAND soak_judge_tests)
add_test(NAME soak.short COMMAND soak --seed 1 --runs 30 --jobs 10)
set_tests_properties(soak.mishaps soak.judge soak.short PROPERTIES LABELS soak TIMEOUT 300)
set_tests_properties(soak.mishaps PROPERTIES COST 60) # it mostly waits, and so starts first
set_property(TEST soak.judge APPEND PROPERTY LABELS pure)
